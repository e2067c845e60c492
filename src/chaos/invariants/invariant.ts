import type { History } from '../history.ts';
import type { Account } from '../oracle/account.ts';
import type { Scenario } from '../scenario.ts';

export interface Invariant {
  name: string;
  /** Whether the scenario, or one run of it, gives it anything to check. Default: it does. */
  appliesTo?(scenario: Scenario, history?: History): boolean;
  /** Nothing if the rule holds. Otherwise what went wrong and the likely mend, in a sentence or two. */
  check(
    history: History,
    scenario: Pick<Scenario, 'expect' | 'modelMayGiveUp'>,
    accounts: readonly Account[],
  ): string | undefined;
}
