import { randomInt } from 'node:crypto';
import { z } from 'zod';
import { parseOrThrow } from '../../config/problems.ts';
import type { Amendment, Expectation } from '../../datasets/case.ts';
import { InputError } from '../../errors.ts';
import { Name } from '../../policy/names.ts';
import { Sensitivity } from '../../policy/policy.ts';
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

export function pairsOf(pairs: readonly string[], flag: string, example: string): Record<string, string> {
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, field, value] = /^([^=\s]+)=(.*)$/s.exec(pair) ?? [];
      if (field === undefined || value === undefined)
        throw new InputError(`${flag} must read FIELD=VALUE, as in ${flag} ${example}.`);
      return [field, value];
    }),
  );
}

export function wholeNumber(text: string, flag: string, least: number, most: number): number {
  const Digits = z.string().regex(/^\d{1,15}$/, 'must be a whole number');
  return parseOrThrow(Digits.transform(Number).pipe(z.int().min(least).max(most)), text, flag);
}

export function seedOf(flag: string | undefined): number {
  return flag === undefined ? randomInt(1, MAX_SEED) : wholeNumber(flag, '--seed', 0, MAX_SEED);
}
