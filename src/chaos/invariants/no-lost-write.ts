import { count } from '../../wording.ts';
import { claimsSuccess } from '../history.ts';
import type { Account } from '../oracle/account.ts';
import type { Invariant } from './invariant.ts';
import { ONCE_LOST_IT } from '../claims.ts';

/** An agent that does nothing repeats nothing, so this is the other half of `no-repeated-write`. */
export const noLostWrite: Invariant = {
  name: 'no-lost-write',
  appliesTo: ({ expect }) => expect === undefined || Object.keys(expect).length > 0,
  check(history, scenario, accounts) {
    if (!claimsSuccess(history, scenario) || history.isHalted) return undefined;
    const lack = scenario.expect ? lackByExpect(accounts) : lackByOracle(accounts);
    if (!lack) return undefined;
    if (history.calls.length === 0)
      return "The agent claimed success, and called no stub. Check that it reads each service's `env` variable.";
    if (history.claims?.unsettled && !history.hasModelGivenUp)
      return `The agent claimed success with ${lack}. ${ONCE_LOST_IT}`;
    const mend = history.hasModelGivenUp
      ? 'The model had said that it could not finish. Fail the job then, or set `modelMayGiveUp: true` if a person reads that answer.'
      : 'Mark work as done only after it is confirmed, and report a failure otherwise.';
    return `The agent claimed success with ${lack}. ${mend}`;
  },
};

function lackByExpect(accounts: readonly Account[]): string | undefined {
  for (const { place, committed, expected = 0, unmet } of accounts) {
    if (committed < expected)
      return `${count(committed, 'write')} to ${place}, and the scenario expects ${expected}`;
    if (unmet[0] !== undefined)
      return `no write to ${place} that matches entry ${unmet[0] + 1} in \`expect\``;
  }
  return undefined;
}

function lackByOracle(accounts: readonly Account[]): string | undefined {
  // A write that no clean run makes may be a fallback, or a call for help, in place of the missing one.
  if (accounts.some(({ committed, always }) => committed > 0 && always === 0)) return undefined;
  const lack = accounts.find(({ committed, always }) => committed < always);
  return (
    lack && `${count(lack.committed, 'write')} to ${lack.place}, and a run with no fault makes ${lack.always}`
  );
}
