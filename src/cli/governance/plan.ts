import type { PlannedStore, PurgePlan } from '../../purges/plan.ts';
import { describeSelector } from '../../purges/selector.ts';
import { count, inert } from '../../wording.ts';
import { columns } from '../output.ts';
import { unsearchedLines } from './receipt.ts';

/** It always names what goes whole, and what could not be searched. `listsAll` adds the files that lose rows. */
export function planLines(
  { selector, stores, skipped, unmatched, holds }: PurgePlan,
  listsAll = false,
): string[] {
  const rows = [
    ...stores.map((store) => [store.name, countsOf(store)]),
    ...skipped.map((name) => [name, 'It cannot be searched for this.']),
  ];
  return [
    `To purge: ${inert(describeSelector(selector))}`,
    ...columns(rows, '  '),
    ...stores.flatMap(({ name, matches }) => {
      const shown = matches.filter(({ isWhole }) => isWhole || listsAll);
      const named = shown.map((match) => [
        match.isWhole ? 'whole' : count(match.records, 'row'),
        inert(match.name),
      ]);
      return named.length > 0 ? ['', `To delete from ${name}:`, ...columns(named, '  ')] : [];
    }),
    ...unsearchedLines(stores),
    ...unmatched.map((subject) => `The subject ${inert(subject)} matches nothing. Is it mistyped?`),
    ...holds.map(({ id, owner }) => `What ${id} (${owner}) covers stays until it is released.`),
  ];
}

function countsOf({ found, outside, matches, detail, uncovered }: PlannedStore): string {
  const partly = matches.filter(({ isWhole }) => !isWhole);
  const rows = partly.reduce((sum, { records }) => sum + records, 0);
  const counts = [
    found !== null && count(found, 'record'),
    rows > 0 && `${rows === found ? 'all' : rows} of them rows in ${count(partly.length, 'file')}`,
    outside && `${outside} more outside that time`,
  ].filter(Boolean);
  return [counts.length > 0 && `${counts.join(', ')}.`, inert(detail), ...uncovered]
    .filter(Boolean)
    .join(' ');
}
