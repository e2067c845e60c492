import { InputError } from '../errors.ts';
import type { DataStore, Selector, SelectorPart, Survey } from './kinds.ts';

const UUID = /^([\da-f]{8})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{12})$/;
/** ClickHouse, in which Langfuse keeps its traces, has the nearest end of time. */
const LAST_DATE = Date.UTC(2299, 0);

export type SelectorTerm = [part: Exclude<SelectorPart, 'window'>, value: string];

/** The values that a selector names. A record matches if it has any one of them. */
export function termsOf({ subject = [], recipient = [], traces = [] }: Selector): SelectorTerm[] {
  return [
    ...[subject].flat().map((value): SelectorTerm => ['subject', value]),
    ...[recipient].flat().map((value): SelectorTerm => ['recipient', value]),
    ...traces.map((trace): SelectorTerm => ['traces', trace]),
  ];
}

/** Whether a store can look for this selector at all. One that cannot must not be called clean. */
export function canSelect({ selectsBy }: Pick<DataStore, 'selectsBy'>, selector: Selector): boolean {
  const terms = termsOf(selector);
  return terms.length === 0 ? selectsBy.includes('window') : terms.some(([part]) => selectsBy.includes(part));
}

export const EVERY_PART = ['subject', 'recipient', 'traces', 'window'] as const satisfies SelectorPart[];

/**
 * The values that a store is to look for, with each trace id in both of its spellings. None means the whole window,
 * so a selector never shrinks to none.
 */
export function termsFor(
  name: string,
  selectsBy: readonly SelectorPart[],
  selector: Selector,
): SelectorTerm[] {
  const terms = termsOf(selector);
  if (terms.some(([, value]) => value.trim() === '')) {
    throw new InputError(`The selector has an empty value, which would match all of ${name}. Give one.`);
  }
  if (canSelect({ selectsBy }, selector)) {
    const spelled = termsOf({ ...selector, traces: selector.traces?.flatMap(spellingsOf) });
    return spelled.filter(([part]) => selectsBy.includes(part));
  }
  throw new InputError(`${name} finds records only by ${selectsBy.join(' or ')}. Select by that.`);
}

/** What to look for in a record's text: the terms, and what Firebreak would have written in their place. */
export function withPseudonyms(
  terms: readonly SelectorTerm[],
  { pseudonyms = [] }: Selector,
): SelectorTerm[] {
  return [...terms, ...pseudonyms.map((pseudonym): SelectorTerm => ['subject', pseudonym])];
}

/** The different values that the terms give these parts. */
export function valuesFor(terms: readonly SelectorTerm[], ...parts: SelectorTerm[0][]): string[] {
  return [...new Set(terms.flatMap(([part, value]) => (parts.includes(part) ? [value] : [])))];
}

/** Firebreak keeps a UUID without its dashes, and another store may keep them. */
function spellingsOf(trace: string): string[] {
  const groups = UUID.exec(trace.toLowerCase())?.slice(1);
  return groups ? [...new Set([trace, groups.join(''), groups.join('-')])] : [trace];
}

/** A window from its first moment up to, and not including, its end. An end that no store could date is left open. */
export function boundsOf({ since, until }: Selector): { from: string; before: string | undefined } {
  return {
    from: new Date(Math.min(Math.max(since, 0), LAST_DATE)).toISOString(),
    before: until < LAST_DATE ? new Date(Math.max(until + 1, 0)).toISOString() : undefined,
  };
}

export function countRecords({ matches }: Survey): number {
  return matches.reduce((sum, { records }) => sum + records, 0);
}
