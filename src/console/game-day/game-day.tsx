import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { chartOf } from '../../server/drill-chart.ts';
import type { DrillStatus } from '../../server/drill-status.ts';
import { useDrill } from '../api/hooks.ts';
import { useNow, useSession } from '../api/session.ts';
import { clock, length, pagePath, words } from '../parts/format.ts';
import { Empty, Page, Panel } from '../parts/page.tsx';
import { Loaded } from '../parts/reading.tsx';
import { bad, busy, type Look, quiet, Status, VERDICT_LOOKS, warn } from '../parts/status.tsx';
import { Sentence } from '../parts/text.tsx';
import { Owners } from './owners.tsx';
import { WritesChart } from './writes-chart.tsx';

const PHASE_LOOKS: Record<DrillStatus['phase'], Look> = {
  starting: busy('Starting'),
  outage: bad('Outage', 'bolt'),
  response: warn('Response', 'clock'),
  over: quiet('Over', 'check'),
};

export function GameDay(): ReactNode {
  if (useSession().isDrill) return <Watching />;
  return (
    <Page title="Game day">
      <div className="panel">
        <Empty title="No drill runs on this server">
          Run <code>firebreak drill --manual</code>. It starts a server of its own, and prints a link for each
          player and one for the shared screen.
        </Empty>
      </div>
    </Page>
  );
}

function Watching(): ReactNode {
  const drill = useDrill();
  // A scorecard is final, and stays as it is when the drill's server has stopped.
  if (drill.data?.phase === 'over') return <Screen drill={drill.data} />;
  return (
    <Loaded reading={drill} what="the drill">
      {(status) => <Screen drill={status} />}
    </Loaded>
  );
}

function Screen({ drill }: { drill: DrillStatus }): ReactNode {
  const { name, phase, startedAt, alertedAt, haltedAt, incident, writes, scorecard, verdict } = drill;
  const now = useNow();
  const isOver = phase === 'over';
  const chart = chartOf(drill, isOver ? undefined : now);
  const sinceAlert = alertedAt !== null && !isOver ? clock(now - alertedAt) : '–';
  const figures = {
    'Outage to alert': alertedAt === null ? '–' : length(alertedAt - startedAt),
    'Alert to halt': alertedAt === null || haltedAt === null ? sinceAlert : length(haltedAt - alertedAt),
    'Writes at the stubs': writes.length,
    'During the halt': chart.duringHalt,
    Repeats: writes.filter(({ isRepeat }) => isRepeat).length,
  };
  return (
    <div className={`game-day column ${isOver ? 'is-over' : ''}`}>
      <Page
        title={name}
        beside={<Status pill look={PHASE_LOOKS[phase]} />}
        about={
          drill.report && (
            <>
              The server stops now. All this is kept in <code>{drill.report}</code>
            </>
          )
        }
        actions={
          <>
            {incident && !isOver && (
              <Link className="button" href={pagePath`/incidents/${incident}`}>
                Open the incident
              </Link>
            )}
            {!isOver && phase !== 'starting' && <span className="big figure">{clock(now - startedAt)}</span>}
          </>
        }
      >
        {scorecard && verdict && <Scorecard scorecard={scorecard} look={VERDICT_LOOKS[verdict]} />}
        <dl className="answers figures">
          {Object.entries(figures).map(([label, value]) => (
            <div key={label} className="answer">
              <dt>{label}</dt>
              <dd className={`big figure ${label === 'During the halt' && value !== 0 ? 'bad' : ''}`}>
                {value}
              </dd>
            </div>
          ))}
        </dl>
        <WritesChart drill={drill} chart={chart} />
        <div className="split even players">
          <Faults drill={drill} />
          <Panel title="Owners" note="How long each has been asked">
            {incident ? (
              <Owners incident={incident} turns={drill.turns} isOver={isOver} />
            ) : (
              <Empty title="Nobody is paged yet">The clocks start when the alert fires.</Empty>
            )}
          </Panel>
        </div>
      </Page>
    </div>
  );
}

function Faults({ drill: { faults, startedAt, phase } }: { drill: DrillStatus }): ReactNode {
  const unfired = phase === 'over' ? warn('Never fired') : quiet('Armed', 'ring');
  return (
    <Panel title="Faults" note={`${faults.filter(({ fired }) => fired).length} of ${faults.length} fired`}>
      <ol className="divided" aria-live="polite" tabIndex={0} aria-label="Faults">
        {faults.map(({ fault, description, fired, firedAt }, index) => (
          <li key={index} className="line">
            <span className="numeral">{index + 1}</span>
            <div className="grow">
              <strong>{words(fault)}</strong>
              <p className="muted">{description}</p>
            </div>
            <Status
              look={
                fired
                  ? bad(firedAt === null ? 'Fired' : `Fired at ${clock(firedAt - startedAt)}`, 'bolt')
                  : unfired
              }
            />
          </li>
        ))}
      </ol>
    </Panel>
  );
}

function Scorecard({
  scorecard,
  look,
}: {
  scorecard: NonNullable<DrillStatus['scorecard']>;
  look: Look;
}): ReactNode {
  const rank = ({ verdict }: (typeof scorecard)[number]): number =>
    verdict === 'fail' ? 0 : verdict === 'inconclusive' ? 1 : 2;
  const worstFirst = scorecard.toSorted((a, b) => rank(a) - rank(b));
  return (
    <Panel
      title="Scorecard"
      id="scorecard"
      actions={
        <span className="big" role="status">
          <Status look={look} />
        </span>
      }
    >
      <ul className="scores" tabIndex={0} aria-label="Scores">
        {worstFirst.map(({ name, value, verdict, why }) => (
          <li key={name} className={`is-${verdict ?? 'figure'}`}>
            <span className="muted">{name}</span>
            <div className="line">
              <strong className="grow">{value}</strong>
              {verdict && <Status look={VERDICT_LOOKS[verdict]} />}
            </div>
            {why && (
              <p className="muted">
                <Sentence>{why}</Sentence>
              </p>
            )}
          </li>
        ))}
      </ul>
    </Panel>
  );
}
