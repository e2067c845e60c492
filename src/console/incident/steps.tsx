import { type ReactNode, useEffect, useState } from 'react';
import { useSearchParams } from 'wouter';
import type { Phase } from '../../plugin/action.ts';
import type { IncidentView, StepView } from '../../incidents/views.ts';
import { Asked } from '../parts/asked.tsx';
import { length } from '../parts/format.ts';
import { Icon } from '../parts/icon.tsx';
import { Panel } from '../parts/page.tsx';
import { Particulars } from '../parts/particulars.tsx';
import { Status, stepLook } from '../parts/status.tsx';
import { Guidance, Moment, Sentence, Ticking } from '../parts/text.tsx';
import { Decisions } from './decisions.tsx';
import { showStep, stepAnchor } from './step-link.tsx';

const PHASES: Record<Phase, string> = {
  contain: 'Contain',
  preserve: 'Preserve',
  'roll-back': 'Roll back',
  recover: 'Recover',
  'follow-up': 'Follow up',
};

export function Steps({ incident }: { incident: IncidentView }): ReactNode {
  const [search] = useSearchParams();
  const ended = incident.steps.filter(({ endedAt }) => endedAt !== null).length;
  return (
    <Panel title="Steps" note={`${ended} of ${incident.steps.length} ended`}>
      {Object.entries(PHASES).map(([phase, name]) => {
        const steps = incident.steps.filter((step) => step.phase === phase);
        return (
          steps.length > 0 && (
            <div key={phase} className="phase">
              <h3>{name}</h3>
              <ol className="divided">
                {steps.map((step) => (
                  <Step
                    key={step.id}
                    incident={incident}
                    step={step}
                    isLinked={step.id === search.get('step')}
                  />
                ))}
              </ol>
            </div>
          )
        );
      })}
    </Panel>
  );
}

function Step({
  incident,
  step,
  isLinked,
}: {
  incident: IncidentView;
  step: StepView;
  isLinked: boolean;
}): ReactNode {
  const [toggled, setToggled] = useState<boolean>();
  const isAsking = step.askedAt !== null;
  const isExpanded = toggled ?? (isAsking || isLinked);
  useEffect(() => {
    if (isLinked) showStep(step.id);
  }, [isLinked, step.id]);

  return (
    <li
      className={`step ${isAsking ? 'is-asking' : ''}`}
      aria-label={step.title}
      aria-current={isLinked || undefined}
    >
      <button
        id={stepAnchor(step.id)}
        className="step-head"
        aria-expanded={isExpanded}
        onClick={() => setToggled(!isExpanded)}
      >
        <Icon name="chevron" />
        <strong>{step.title}</strong>
        <span className="took muted figure">
          {(incident.state === 'open' && !(isAsking && isExpanded)) || step.endedAt ? (
            <Took step={step} />
          ) : null}
        </span>
        <span className="tag">{step.owner}</span>
        <Status look={stepLook(step, incident.state !== 'open')} />
      </button>
      {step.proof && (
        <p className="proof muted">
          <span className="unseen">Proof: </span>
          <Sentence>{step.proof}</Sentence>
          {step.proofAt !== null && (
            <>
              {' '}
              Read <Moment at={step.proofAt} />.
            </>
          )}
        </p>
      )}
      {isExpanded && (
        <div className="step-body stack">
          {isAsking && <Asked step={step} />}
          <Brief incident={incident} step={step} />
          <Decisions incident={incident} step={step} />
        </div>
      )}
    </li>
  );
}

function Took({ step: { state, startedAt, endedAt } }: { step: StepView }): ReactNode {
  if (startedAt === null || state === 'skipped') return null;
  return endedAt === null ? <Ticking since={startedAt} /> : length(endedAt - startedAt);
}

function Brief({ incident, step }: { incident: IncidentView; step: StepView }): ReactNode {
  const awaited = incident.steps.filter(({ id }) => step.awaits.includes(id));
  const second = step.approval === 'second-person' && 'Needs someone who did not start the incident';
  // A review's plan is its proof as that once stood.
  const isRestated = step.part.reviewsEffects && step.proof !== null;
  const rows = {
    Plan: step.plan && !isRestated && <Sentence>{step.plan.summary}</Sentence>,
    Guidance: step.guidance && <Guidance>{step.guidance}</Guidance>,
    Output: step.output && (
      <pre className="output mono" tabIndex={0}>
        {step.output}
      </pre>
    ),
    After: awaited.map(({ title }) => title).join(', '),
    Approval: step.approvedBy ? `Given by ${step.approvedBy}` : second,
  };
  return <Particulars rows={rows} />;
}
