// All that passes through Temporal is here: ids, states and times. Its history can only be deleted whole, so no input,
// note or error text is among them.
import type { Round } from '../src/incidents/reversing/runs.ts';
import type { Outline, Position, StepKey } from '../src/incidents/steps/position.ts';

export type { Outline, Position, StepKey };

/** Each is safe to call again at any time, because the store says what there is left to do. */
export interface Activities {
  readOutline: (incident: string) => Promise<Outline>;
  sendNotice: (notice: string) => Promise<void>;

  plan: (step: StepKey) => Promise<Position>;
  apply: (step: StepKey) => Promise<Position>;
  verify: (step: StepKey) => Promise<Position>;
  /** Both end only when the step is no longer at this mark. */
  recheck: (step: StepKey, mark: string) => Promise<Position>;
  watchHalt: (step: StepKey, mark: string) => Promise<Position>;
  /** Gives the time until the next escalation, if there is to be one. */
  escalate: (step: StepKey) => Promise<number | null>;

  nextReversals: (run: string) => Promise<Round>;
  /** Claims the reversal, and sends it only if the claim was its own. */
  sendReversal: (target: string) => Promise<void>;
  readBack: (target: string) => Promise<void>;
  endReversals: (run: string) => Promise<void>;

  /** Gives the time until the next pass, if one is needed. */
  passPurge: (purge: string) => Promise<number | null>;
  applyRetention: () => Promise<void>;
}
