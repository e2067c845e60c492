import type { ReactNode } from 'react';
import type { IncidentView } from '../../incidents/views.ts';
import { useRead } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { isWaitingFor } from '../parts/asked.tsx';
import { Loaded } from '../parts/reading.tsx';
import { Sentences } from '../parts/sentences.tsx';
import { busy, good, quiet, Status, warn } from '../parts/status.tsx';
import { StepLink } from './step-link.tsx';

const BLOCKERS_EVERY_MS = 5000;

/** Whose move it is, on the first screen: on a phone the step itself is two screens down. */
export function Next({ incident }: { incident: IncidentView }): ReactNode {
  const { actsFor } = useSession();
  const asking = incident.steps.filter(({ askedAt }) => askedAt !== null);
  const mine = asking.filter((step) => isWaitingFor(actsFor, step));
  const owners = [...new Set(asking.map(({ owner }) => owner))].join(', ');
  const { look, steps } = [
    { look: warn('Waiting for you', 'clock'), steps: mine },
    { look: quiet(`Waiting for ${owners}`, 'clock'), steps: asking },
  ].find((move) => move.steps.length > 0) ?? {
    look: busy('Running'),
    steps: incident.steps.filter(({ state }) => state === 'running'),
  };
  return (
    <section className={`panel next facts ${mine.length > 0 ? 'is-asking' : ''}`} aria-label="Next">
      {incident.steps.every(({ endedAt }) => endedAt !== null) ? (
        <Closing incident={incident} />
      ) : (
        <>
          <strong role="status">
            <Status look={look} />
          </strong>
          {steps.map(({ id }) => (
            <StepLink key={id} incident={incident} step={id} />
          ))}
        </>
      )}
    </section>
  );
}

/** Whether the server would let the incident close, and if not, why. */
export function Closing({ incident: { id, timeline } }: { incident: IncidentView }): ReactNode {
  const reading = useRead(
    'GET incidents/:id/blockers',
    { params: { id } },
    { everyMs: BLOCKERS_EVERY_MS, follows: timeline.length, gcTime: 0 },
  );
  return (
    <Loaded reading={reading} what="what is left">
      {({ blockers, losses }) => {
        const unblocked =
          losses.length > 0
            ? warn('It can be closed only with a reason.')
            : good('Nothing is left but to close it.');
        return (
          <div>
            <strong role="status">
              <Status look={blockers.length > 0 ? warn('It cannot be closed yet.') : unblocked} />
            </strong>
            <Sentences label="What is left" of={[...blockers, ...losses]} />
          </div>
        );
      }}
    </Loaded>
  );
}
