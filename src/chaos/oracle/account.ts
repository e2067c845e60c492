import { isDeepStrictEqual } from 'node:util';
import { fieldOf } from '../../../stubs/fields.ts';
import { scalarText } from '../../data.ts';
import type { History, Write } from '../history.ts';
import type { Scenario } from '../scenario.ts';
import { Aliases } from './aliases.ts';
import { byPlace, type Intended, type Oracle, placeOf } from './oracle.ts';
import { differences } from './pattern.ts';
import { Seating } from './seating.ts';

type Expectation = NonNullable<Scenario['expect']>[string];

/** One route's commits, set against `expect` and the oracle. */
export interface Account {
  place: string;
  /** How many it has, less harmless repeats of an idempotent write. */
  committed: number;
  /** How many `expect` asks for. */
  expected: number | undefined;
  repeats: { first: Write; again: Write }[];
  /** `field` is where it differs from the most alike intended write. With none, `expect` does not list it. */
  wrong: { write: Write; field?: string[] | undefined }[];
  /** The positions in `expect`'s list that no commit matches. */
  unmet: number[];
  /** How many every clean run has. */
  always: number;
}

export function accountsOf(
  { writes, improvised }: Pick<History, 'writes' | 'improvised'>,
  { expect = {} }: Pick<Scenario, 'expect'>,
  oracle: Oracle,
): Account[] {
  const places = byPlace(writes);
  const aliases = new Aliases();
  const agree = (value: unknown, clean: unknown): boolean =>
    aliases.agree(value, clean) ||
    (typeof value === 'string' && improvised.some((made) => value.includes(made)));
  const differ = ({ content }: Write, { pattern }: Intended): string[][] =>
    differences(pattern, content, agree);
  for (const write of writes) {
    const intended = oracle[placeOf(write)] ?? [];
    const isAnsweredAlike = intended.every(({ reply }) => reply === write.reply);
    for (const one of intended)
      if (isAnsweredAlike || differ(write, one).length === 0) aliases.learn(write.reply, one.reply);
  }
  return [...new Set([...places.keys(), ...Object.keys(expect), ...Object.keys(oracle)])].map((place) =>
    accountOf(place, places.get(place) ?? [], expect[place], oracle[place] ?? [], differ),
  );
}

function accountOf(
  place: string,
  writes: Write[],
  expectation: Expectation | undefined,
  intended: Intended[],
  differ: (write: Write, intended: Intended) => string[][],
): Account {
  const fits = (write: Write, one: Intended): boolean => differ(write, one).length === 0;
  const seating = new Seating(intended, fits);
  const distinct = new Map<string, Write>();
  const repeats: Account['repeats'] = [];
  const strangers: Write[] = [];
  for (const write of writes) {
    const namesake = distinct.get(write.identity);
    const isSeated = !namesake && seating.seat(write);
    const first = namesake ?? (isSeated ? undefined : seating.rivalOf(write));
    if (first) {
      const isHarmless = write.isIdempotent && intended.some((one) => fits(write, one) && fits(first, one));
      if (!isHarmless) repeats.push({ first, again: write });
      continue;
    }
    distinct.set(write.identity, write);
    if (!isSeated && intended.length > 0) strangers.push(write);
  }

  const committed = distinct.size + repeats.length;
  const always = intended.filter(({ isAlways }) => isAlways).length;
  if (Array.isArray(expectation)) {
    const listed = new Seating(expectation, hasFields);
    const unlisted = [...distinct.values()].filter((write) => !listed.seat(write) && !listed.rivalOf(write));
    const unmet = listed.empty.map((entry) => expectation.indexOf(entry));
    const wrong = unlisted.map((write) => ({ write }));
    return { place, committed, expected: expectation.length, repeats, wrong, unmet, always };
  }
  const wrong = strangers.map((write) => ({
    write,
    field: intended.map((one) => differ(write, one)).toSorted((a, b) => a.length - b.length)[0]?.[0],
  }));
  return { place, committed, expected: expectation, repeats, wrong, unmet: [], always };
}

function hasFields({ call }: Write, entry: Record<string, unknown>): boolean {
  return Object.entries(entry).every(([field, wanted]) => isSame(fieldOf(call, field), wanted));
}

/** A form sends a number as text, and a list of one as that one. */
function isSame(sent: unknown, wanted: unknown): boolean {
  const [sentItems, wantedItems] = [sent ?? null, wanted].map((value) =>
    [value].flat().map((item) => scalarText(item) ?? item),
  );
  return isDeepStrictEqual(sentItems, wantedItems);
}
