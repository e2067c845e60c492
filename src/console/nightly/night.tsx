import type { ReactNode } from 'react';
import type { Diagram } from '../../chaos/reports/diagram.ts';
import type { Answer } from '../../server/api-client.ts';
import type { NightFinding } from '../../server/routes/nights.ts';
import { count, figure, formatDuration } from '../../wording.ts';
import { api } from '../api/client.ts';
import { useRead, useWrite } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Panel } from '../parts/page.tsx';
import { Problem, WhyNot } from '../parts/problem.tsx';
import { Loaded } from '../parts/reading.tsx';
import { Sentences } from '../parts/sentences.tsx';
import { Status, VERDICT_LOOKS, warn } from '../parts/status.tsx';
import { Moment, Sentence } from '../parts/text.tsx';
import { CaseDecision } from './cases.tsx';

type Published = Answer<'GET nights/:id'>;

export function Night({ id }: { id: string }): ReactNode {
  return (
    <Loaded reading={useRead('GET nights/:id', { params: { id } })} what="the night">
      {(night) => (
        <>
          <Coverage night={night} />
          {night.findings.map((finding, index) => (
            <Finding key={index} finding={finding} />
          ))}
          {night.failures.length > 0 && (
            <Panel title="Failed tests">
              <ul className="divided">
                {night.failures.map(({ file, test, seeds }, index) => (
                  <li key={index}>
                    {test} <span className="id">{file}</span> <small>with the seed {seeds[0]}</small>
                  </li>
                ))}
              </ul>
            </Panel>
          )}
        </>
      )}
    </Loaded>
  );
}

function Coverage({ night }: { night: Published }): ReactNode {
  const { verdict, complete, schedules, publishedAt, publishedBy, isCanaryCaught, problems, scenarios } =
    night;
  const look = verdict === 'pass' && !complete ? warn('Pass so far', 'tilde') : VERDICT_LOOKS[verdict];
  return (
    <Panel
      title="Coverage"
      note={
        <>
          {count(schedules, 'schedule')}. The canary was {isCanaryCaught ? 'caught' : 'not caught'}. Published{' '}
          <Moment at={publishedAt} /> by {publishedBy}.
        </>
      }
      actions={<Status pill look={look} />}
    >
      <ul className="divided">
        {scenarios.map(({ name, schedules: ran, resumed, leftOut, restMs, exhaustiveTo }, index) => (
          <li key={index} className="line apart">
            <strong>{name}</strong>
            <span className="facts muted">
              <span>{count(ran, 'schedule')} run</span>
              {resumed > 0 && <span>{figure(resumed)} on earlier nights</span>}
              {exhaustiveTo > 0 && <span>Every one of up to {count(exhaustiveTo, 'fault')}</span>}
              {leftOut > 0 && (
                <span className="warn">
                  {figure(leftOut)} not run, which would take {formatDuration(restMs)}
                </span>
              )}
            </span>
          </li>
        ))}
      </ul>
      {problems.length > 0 && (
        <footer className="warn">
          <Sentences label="Problems" of={problems} />
        </footer>
      )}
    </Panel>
  );
}

function Finding({ finding }: { finding: NightFinding }): ReactNode {
  const { name, invariant, faults, advice, diagram, run } = finding;
  const { mayNot } = useSession();
  const add = useWrite(() => api('POST cases', { body: { schedules: [{ ...run, invariant }] } }));
  return (
    <Panel title={`${name}: ${invariant}`} note={`With ${faults}.`}>
      <Sequence diagram={diagram} />
      <footer className="line">
        <p className="grow advice">
          <Sentence>{advice}</Sentence>
        </p>
        {finding.case ? (
          <CaseDecision summary={finding.case} />
        ) : (
          <button
            disabled={mayNot.addCases !== null}
            aria-disabled={add.isPending}
            onClick={() => add.send()}
          >
            Make it a case
          </button>
        )}
        <WhyNot reasons={[finding.case ? mayNot.confirmCases : mayNot.addCases]} />
        <Problem error={add.error} />
      </footer>
    </Panel>
  );
}

function Sequence({ diagram: { width, height, marks, leftOut } }: { diagram: Diagram }): ReactNode {
  return (
    marks.length > 0 && (
      <figure className="sequence" tabIndex={0}>
        <svg role="img" aria-label="The calls of this run, in order" width={width} height={height}>
          {marks.map(({ kind, path, labels }, index) => (
            <g key={index} className={`is-${kind}`}>
              <path d={path} />
              {labels.map(({ x, y, text }) => (
                <text key={y} x={x} y={y}>
                  {text}
                </text>
              ))}
            </g>
          ))}
        </svg>
        {leftOut > 0 && (
          <figcaption>{count(leftOut, 'later call is', 'later calls are')} not drawn.</figcaption>
        )}
      </figure>
    )
  );
}
