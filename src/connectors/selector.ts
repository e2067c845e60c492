import type { DataStore, Selector, SelectorPart } from './kinds.ts';

export type Term = [part: Exclude<SelectorPart, 'window'>, value: string];

/** The values that a selector names. A record matches if it has any one of them. */
export function termsOf({ subject, recipient, traces = [] }: Selector): Term[] {
  return [
    ...(subject === undefined ? [] : [['subject', subject] satisfies Term]),
    ...(recipient === undefined ? [] : [['recipient', recipient] satisfies Term]),
    ...traces.map((trace): Term => ['traces', trace]),
  ];
}

/** Whether a store can look for this selector at all. One that cannot must not be called clean. */
export function canSelect({ selectsBy }: Pick<DataStore, 'selectsBy'>, selector: Selector): boolean {
  const terms = termsOf(selector);
  return terms.length === 0 ? selectsBy.includes('window') : terms.some(([part]) => selectsBy.includes(part));
}

/** Finds any of a selector's values as a whole word, so that purging customer c-1 spares c-10. */
export function mentionOf(selector: Selector): RegExp | undefined {
  const values = termsOf(selector).map(([, value]) => value.replaceAll(/[$()*+./?[\\\]^{|}]/g, '\\$&'));
  if (values.length === 0) return undefined;
  return new RegExp(`(?<![\\p{L}\\p{N}])(?:${values.join('|')})(?![\\p{L}\\p{N}])`, 'u');
}
