import type { History } from '../history.ts';
import type { Scenario } from '../scenario.ts';

export interface Invariant {
  name: string;
  /** Whether the scenario, or one run of it, gives it anything to check. Default: it does. */
  appliesTo?(scenario: Scenario, history?: History): boolean;
  /** Nothing if the rule holds. Otherwise what went wrong and the likely mend, in a sentence or two. */
  check(history: History, scenario: Pick<Scenario, 'expect'>): string | undefined;
}

/** Each `expect` entry beside the number of commits that it got. */
export function expectedAndActual(
  { ledger }: History,
  expect: Scenario['expect'],
): { place: string; expected: number; actual: number }[] {
  return Object.entries(expect ?? {}).map(([place, expected]) => ({
    place,
    expected: typeof expected === 'number' ? expected : expected.length,
    actual: ledger.filter(({ service, route }) => `${service} ${route}` === place).length,
  }));
}
