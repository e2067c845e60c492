// A file's or a key's name can hold the subject, and a receipt never does.
import { z } from 'zod';
import type { Survey } from '../plugin/kinds.ts';
import { ANY_PSEUDONYM } from '../policy/keyring.ts';
import type { Writing } from '../store/database.ts';
import { escapeRegExp } from '../data.ts';
import { ERASED } from '../store/mentions.ts';
import { readLinesWithNames, updatePurgeStore } from '../store/purges.ts';
import { type SelectorInput, valuesOf } from './selector.ts';

type Unsearched = Survey['unsearched'];

const Unsearched = z.array(z.object({ name: z.string(), cause: z.string() }));

export function unsearchedIn(column: string | null): Unsearched {
  return Unsearched.parse(JSON.parse(column ?? '[]'));
}

/** Takes a selector's values, and any pseudonym, out of a name: in any letter case, and inside longer words too. */
export function masking(selector: SelectorInput): (name: string) => string {
  const spellings = [...valuesOf(selector), ...(selector.traces ?? [])]
    .flatMap((value) => [value, value.normalize('NFC'), value.normalize('NFD')])
    .flatMap((value) => [value, encodeURIComponent(Buffer.from(value).toString())])
    .toSorted((a, b) => b.length - a.length);
  if (spellings.length === 0) return (name) => name;
  const patterns = [ANY_PSEUDONYM.source, ...[ERASED, ...spellings].map(escapeRegExp)];
  const pattern = new RegExp(patterns.join('|'), 'giu');
  return (name) => name.replaceAll(pattern, ERASED);
}

export function maskedItems(selector: SelectorInput, items: Unsearched): Unsearched {
  const mask = masking(selector);
  return items.map(({ name, cause }) => ({ name: mask(name), cause }));
}

/** An earlier receipt may name a file of the subject who is purged now. */
export async function maskEarlierReceipts(tx: Writing, selector: SelectorInput): Promise<void> {
  for (const row of await readLinesWithNames(tx)) {
    const unsearched = JSON.stringify(maskedItems(selector, unsearchedIn(row.unsearched)));
    if (unsearched !== row.unsearched) await updatePurgeStore(tx, row, { unsearched });
  }
}
