import { SelectorPart } from '../config/connectors.ts';
import { InputError } from '../errors.ts';
import type { DataStore, Selector } from './kinds.ts';

export type Term = [part: Exclude<SelectorPart, 'window'>, value: string];

/** The values that a selector names. A record matches if it has any one of them. */
export function termsOf({ subject = [], recipient = [], traces = [] }: Selector): Term[] {
  return [
    ...[subject].flat().map((value): Term => ['subject', value]),
    ...[recipient].flat().map((value): Term => ['recipient', value]),
    ...traces.map((trace): Term => ['traces', trace]),
  ];
}

/** Whether a store can look for this selector at all. One that cannot must not be called clean. */
export function canSelect({ selectsBy }: Pick<DataStore, 'selectsBy'>, selector: Selector): boolean {
  const terms = termsOf(selector);
  return terms.length === 0 ? selectsBy.includes('window') : terms.some(([part]) => selectsBy.includes(part));
}

export const EVERY_PART = SelectorPart.options;

/** The values that a store is to look for. None means the whole window, so a selector never shrinks to none. */
export function termsFor(name: string, selectsBy: readonly SelectorPart[], selector: Selector): Term[] {
  const terms = termsOf(selector);
  if (terms.some(([, value]) => value.trim() === '')) {
    throw new InputError(`The selector has an empty value, which would match all of ${name}. Give one.`);
  }
  if (canSelect({ selectsBy }, selector)) return terms.filter(([part]) => selectsBy.includes(part));
  throw new InputError(`${name} finds records only by ${selectsBy.join(' or ')}. Select by that.`);
}
