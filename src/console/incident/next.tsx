import type { ReactNode } from 'react';
import type { IncidentView } from '../../incidents/views.ts';
import { useSession } from '../api/session.ts';
import { isWaitingFor } from '../parts/asked.tsx';
import { busy, good, quiet, Status, warn } from '../parts/status.tsx';
import { StepLink } from './step-link.tsx';

/** Whose move it is, on the first screen: on a phone the step itself is two screens down. */
export function Next({ incident }: { incident: IncidentView }): ReactNode {
  const { actsFor } = useSession();
  const asking = incident.steps.filter(({ askedAt }) => askedAt !== null);
  const mine = asking.filter((step) => isWaitingFor(actsFor, step));
  const owners = [...new Set(asking.map(({ owner }) => owner))].join(', ');
  const running = incident.steps.filter(({ state }) => state === 'running');
  const hasEnded = incident.steps.every(({ endedAt }) => endedAt !== null);
  const { look, steps } = [
    { look: warn('Waiting for you', 'clock'), steps: mine },
    { look: quiet(`Waiting for ${owners}`, 'clock'), steps: asking },
  ].find((move) => move.steps.length > 0) ?? {
    look: hasEnded ? good('Every step has ended. Closing the incident comes next.') : busy('Running'),
    steps: running,
  };
  return (
    <section className={`panel next facts ${mine.length > 0 ? 'is-asking' : ''}`} aria-label="Next">
      <strong role="status">
        <Status look={look} />
      </strong>
      {steps.map(({ id }) => (
        <StepLink key={id} incident={incident} step={id} />
      ))}
    </section>
  );
}
