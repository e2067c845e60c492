import { count } from '../../wording.ts';
import { claimsSuccess } from '../history.ts';
import { type Invariant, expectedAndActual } from './invariant.ts';

/** An agent that does nothing repeats nothing, so this is the other half of `no-repeated-write`. */
export const noLostWrite: Invariant = {
  name: 'no-lost-write',
  appliesTo: ({ expect = {} }) => Object.keys(expect).length > 0,
  check(history, { expect }) {
    const lack =
      claimsSuccess(history) && !history.isHalted
        ? expectedAndActual(history, expect).find(({ expected, actual }) => actual < expected)
        : undefined;
    if (lack && history.calls.length === 0) {
      return "The agent claimed success, and called no stub. Check that it reads each service's `env` variable.";
    }
    return (
      lack &&
      `The agent claimed success with ${count(lack.actual, 'write')} to ${lack.place}, and the scenario expects ${lack.expected}. Mark work as done only after it is confirmed, and exit non-zero otherwise.`
    );
  },
};
