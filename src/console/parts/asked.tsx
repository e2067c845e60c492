import type { ReactNode } from 'react';
import type { StepView } from '../../incidents/views.ts';
import { Ticking } from './text.tsx';

type Clocks = Pick<StepView, 'askedAt' | 'ackedBy' | 'escalateAt' | 'escalatedTo'>;

export function isWaitingFor(
  teams: readonly string[],
  { owner, escalatedTo }: Pick<StepView, 'owner' | 'escalatedTo'>,
): boolean {
  return teams.some((team) => team === owner || team === escalatedTo);
}

/** The timers of a step that needs a person. */
export function Asked({ step: { askedAt, ackedBy, escalateAt, escalatedTo } }: { step: Clocks }): ReactNode {
  return (
    askedAt !== null && (
      <span className="facts muted">
        <span>
          Waiting <Ticking since={askedAt} />
        </span>
        {ackedBy && <span>Acknowledged by {ackedBy}</span>}
        {escalatedTo && <span className="bad">Escalated to {escalatedTo}</span>}
        {escalateAt !== null && (
          <span>
            Escalates in <Ticking until={escalateAt} />
          </span>
        )}
      </span>
    )
  );
}
