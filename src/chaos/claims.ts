// What the claims of a run add to a finding, for an agent that has `once`.
import { groupBy } from '../batches.ts';
import { claimsUnder } from '../guard/claims/folder-claims.ts';
import { isUnsettled } from '../policy/claim-rule.ts';

/** The `once` claims that a run's pods still held at its end. */
export interface HeldClaims {
  /** How many the tool with the most had. */
  most: number;
  unsettled: number;
}

/** Nothing, if no pod claimed anything. */
export function heldClaimsIn(folder: string): HeldClaims | undefined {
  const claims = claimsUnder(folder).filter(({ identity }) => identity !== null);
  if (claims.length === 0) return undefined;
  const held = claims.filter(({ state, would_refuse }) => state !== 'let-go' && would_refuse !== 'repeat');
  const byTool = [...groupBy(held, ({ agent, tool }) => `${agent} ${tool}`).values()];
  return {
    most: Math.max(0, ...byTool.map(({ length }) => length)),
    unsettled: held.filter(isUnsettled).length,
  };
}

/** Why a route that committed so many writes got a repeat all the same. */
export function whyOnceMissed({ most }: HeldClaims, committed: number): string {
  return most < committed
    ? '`once` did not stop it, since there were more writes than claims. It cannot see a retry inside the guarded tool or its HTTP client: turn that off, or send through the gateway. Check too that this tool has `once`, and does not only observe it.'
    : "`once` did not stop it, since each write had a claim of its own. Check that the tool's `identity` holds nothing that changes between tries, and that `once` lasts until the retry.";
}

export const ONCE_LOST_IT =
  "`once` refuses a write whose earlier try has an unknown outcome. Count a refusal as success only if its `earlier` is 'done'.";
