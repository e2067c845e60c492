import { masking } from '../purges/names.ts';
import type { PlannedStore, PurgePlan } from '../purges/plan.ts';
import { valuesOf } from '../purges/selector.ts';
import { describeRange } from '../purges/states.ts';
import { count, someOf } from '../wording.ts';

const MAX_NAMES = 100;

/** A purge's plan for the person who approves it. Viewers read it too, so its names are without the subject. */
export function summaryOf(
  { selector, stores, skipped, unmatched, holds }: PurgePlan,
  windowEnd: number | null,
): string {
  const mask = masking(selector);
  const listed = (items: { name: string }[]): string =>
    someOf(
      items.map(({ name }) => mask(name)),
      MAX_NAMES,
    );
  function notesOn({ name, detail, matches, uncovered, unsearched, outside }: PlannedStore): string[] {
    const whole = matches.filter(({ isWhole }) => isWhole);
    const notes = [
      detail,
      whole.length > 0 && `To go whole: ${listed(whole)}.`,
      outside && `${count(outside, 'match lies', 'matches lie')} outside that time, and will stay.`,
      ...uncovered,
      unsearched.length > 0 && `Not searched: ${listed(unsearched)}.`,
    ].filter(Boolean);
    return notes.length > 0 ? [`${name}: ${notes.join(' ')}`] : [];
  }

  const people = valuesOf(selector).length;
  const whom = people === 1 ? 'the subject' : `the ${people} subjects and recipients`;
  const range = describeRange(selector.since, windowEnd ?? 'tools resume');
  const counted = stores.flatMap(({ name, found }) =>
    found === null ? [] : `${count(found, 'record')} in ${name}`,
  );
  return [
    `Delete what is held of ${whom} ${range}: ${counted.join(', ') || 'nothing could be counted'}${windowEnd === null ? ' so far' : ''}.`,
    ...unmatched.map(
      (subject) =>
        `Subject number ${valuesOf(selector).indexOf(subject) + 1} matches nothing, so it may be mistyped.`,
    ),
    ...stores.flatMap(notesOn),
    ...skipped.map((name) => `${name} cannot be searched for it.`),
    ...holds.map(({ id, owner }) => `${id} (${owner}) keeps some of it.`),
  ].join(' ');
}
