import { z } from 'zod';
import { Duration } from '../config/fields.ts';
import { parseOrThrow } from '../config/problems.ts';
import { InputError } from '../errors.ts';

const Digits = z
  .string()
  .regex(/^\d{1,15}$/, 'must be a whole number')
  .transform(Number);

export function wholeNumber(text: string, flag: string, least = 0, most = 1e10): number {
  return parseOrThrow(Digits.pipe(z.int().min(least).max(most)), text, flag);
}

export function portOf(text: string): number {
  return wholeNumber(text, '--port', 0, 65_535);
}

/** How far back `--since` reaches, in milliseconds. */
export function sinceMsOf(text: string | undefined): number | undefined {
  return parseOrThrow(Duration.optional(), text, '--since');
}

/** The moment that `--since` reaches back to. */
export function momentSince(text: string | undefined): number | undefined {
  const ms = sinceMsOf(text);
  return ms === undefined ? undefined : Date.now() - ms;
}

/** The values of a flag that reads `NAME=VALUE` and may be repeated. */
export function pairsOf(pairs: readonly string[], flag: string, example: string): Record<string, string> {
  return Object.fromEntries(pairs.map((pair) => pairOf(pair, flag, example)));
}

/** The values of `--input`, where a name that is repeated gives a list. */
export function inputsOf(pairs: readonly string[] = []): Record<string, string | string[]> {
  const inputs = new Map<string, string | string[]>();
  for (const [name, value] of pairs.map((pair) => pairOf(pair, '--input', 'agent=support-bot'))) {
    const earlier = inputs.get(name);
    inputs.set(name, earlier === undefined ? value : [earlier, value].flat());
  }
  return Object.fromEntries(inputs);
}

function pairOf(pair: string, flag: string, example: string): [name: string, value: string] {
  const [, name, value] = /^([^=\s]+)=(.*)$/s.exec(pair) ?? [];
  if (name !== undefined && value !== undefined) return [name, value];
  throw new InputError(`${flag} must read NAME=VALUE, as in ${flag} ${example}.`);
}
