import { escapeRegExp } from '../data.ts';
import type { Store } from '../store/database.ts';
import { readErasable } from '../store/erasables.ts';
import { readFormerInputIds } from '../store/incidents.ts';
import { type Incident, Inputs } from './incident.ts';
import { valuesIn } from './inputs.ts';

export const WITHHELD = '(private)';
/** A shorter value is masked only as a whole word, or it would take bites out of every sentence. */
const LEAST_CHARACTERS_INSIDE_A_WORD = 4;

export type Mask = (text: string) => string;

/** Hides an incident's private inputs wherever a text quotes them, in any letter case, corrected ones included. */
export async function maskOf(store: Store, { id, runbook, inputs }: Incident): Promise<Mask> {
  const former = await Promise.all(
    (await readFormerInputIds(store, id)).map((one) => readErasable(store, one, Inputs)),
  );
  const values = Object.entries(runbook.inputs)
    .filter(([, input]) => input.private)
    .flatMap(([name]) => [inputs, ...former].flatMap((set) => valuesIn(set?.[name] ?? '')));
  if (values.length === 0) return (text) => text;
  const patterns = [
    ...new Set(
      values.flatMap((value) => [value, new URLSearchParams({ value }).toString().slice('value='.length)]),
    ),
  ]
    .toSorted((a, b) => b.length - a.length)
    .map((value) => {
      const literal = escapeRegExp(value);
      return value.length < LEAST_CHARACTERS_INSIDE_A_WORD
        ? `(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`
        : literal;
    });
  const anywhere = new RegExp(patterns.join('|'), 'giu');
  return (text) => text.replaceAll(anywhere, WITHHELD);
}
