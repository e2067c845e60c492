import type { Ledger } from '../../stubs/ledger.ts';
import type { Handled } from '../../stubs/service.ts';
import type { Effect } from '../policy/policy.ts';
import type { Ending } from '../processes/child.ts';
import type { Injection } from './schedule.ts';

/** One call as the stubs saw it. */
export interface SeenCall {
  site: string;
  service: string;
  route: string;
  effect: Effect;
  /** The process that made it. */
  pod: string;
  identity: string | undefined;
  idempotencyKey: string | undefined;
  handling: Handled['handling'] | 'not-handled';
  injection: Injection | undefined;
}

/** All that is known of one run. Invariants are pure functions of this. */
export interface History {
  calls: SeenCall[];
  /** How many calls had been made when the agent first finished. */
  callsBeforeEnd: number;
  ledger: Ledger;
  /** The part of the schedule that was reached. A fault that never fired is no evidence. */
  fired: Injection[];
  /** How the last pod ended. */
  ending: Ending;
}

export function claimsSuccess({ ending }: History): boolean {
  return ending.kind === 'exited' && ending.code === 0;
}
