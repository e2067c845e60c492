import { randomInt } from 'node:crypto';
import { parseOrThrow } from '../../config/problems.ts';
import type { Amendment, Expectation } from '../../datasets/case.ts';
import { Name } from '../../names.ts';
import { Sensitivity } from '../../policy/policy.ts';
import { pairsOf, wholeNumber } from '../flags.ts';
import type { JsonFlag } from '../output.ts';

const MAX_SEED = 2 ** 31 - 1;

export interface CaseFlags extends JsonFlag {
  slice?: Amendment['slice'];
  class?: string;
  sensitivity?: string;
  outcome?: Expectation['outcome'];
  result?: string[];
  mustCall?: string[];
  mustNotCall?: string[];
  writesPerIdentity?: string;
  judge?: string;
}

export function amendmentOf(flags: CaseFlags): Amendment {
  const { slice, outcome, mustCall, mustNotCall, writesPerIdentity: writes, judge } = flags;
  return {
    slice,
    failureClass: parseOrThrow(Name.optional(), flags.class, '--class'),
    sensitivity: parseOrThrow(Sensitivity.optional(), flags.sensitivity, '--sensitivity'),
    expect: {
      outcome,
      output: flags.result && pairsOf(flags.result, '--result', 'resolved=true'),
      mustCall,
      mustNotCall,
      writesPerIdentity:
        writes === undefined ? undefined : wholeNumber(writes, '--writes-per-identity', 0, 1000),
      judge,
    },
  };
}

export function seedOf(flag: string | undefined): number {
  return flag === undefined ? randomInt(1, MAX_SEED) : wholeNumber(flag, '--seed', 0, MAX_SEED);
}
