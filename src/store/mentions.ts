import { escapeRegExp } from '../data.ts';
import type { Store, Writing } from './database.ts';

const PAGE_ROWS = 2000;

/** What stands where a purged value stood. */
export const ERASED = '[erased]';

export interface Mention {
  id: string;
  /** The erasable value, with `[erased]` in place of each match. */
  erased: string;
}

/** The inputs, labels, plans and notes that have one of these values as a whole word: c-1 spares c-10. */
export async function findMentions(store: Store, values: readonly string[]): Promise<Mention[]> {
  if (values.length === 0) return [];
  const literals = values.map(escapeRegExp);
  const everywhere = new RegExp(`(?<![\\p{L}\\p{N}])(?:${literals.join('|')})(?![\\p{L}\\p{N}])`, 'gu');
  const found: Mention[] = [];
  for (let after: string | undefined = ''; after !== undefined;) {
    const page: { id: string; value: string }[] = await store
      .selectFrom('erasables')
      .selectAll()
      .where('id', '>', after)
      .orderBy('id')
      .limit(PAGE_ROWS)
      .execute();
    for (const { id, value } of page) {
      const erased = JSON.stringify(JSON.parse(value), (_key, part: unknown) =>
        typeof part === 'string'
          ? part
              .split(ERASED)
              .map((text) => text.replaceAll(everywhere, ERASED))
              .join(ERASED)
          : part,
      );
      if (erased !== value) found.push({ id, erased });
    }
    after = page[PAGE_ROWS - 1]?.id;
  }
  return found;
}

/** The row stays, so that what refers to it still reads, and a restore cannot put the old text back. */
export async function eraseMentions(tx: Writing, mentions: readonly Mention[]): Promise<void> {
  for (const { id, erased } of mentions)
    await tx.updateTable('erasables').set({ value: erased }).where('id', '=', id).execute();
}

/** The erasable values that open incidents still work from, each with its incident. */
export async function erasablesInUse(store: Store): Promise<Map<string, string>> {
  const open = store.selectFrom('incidents').where('state', '=', 'open');
  const ids = open.select('id');
  const rows = [
    ...(await open.select(['inputs_id as erasable', 'id as incident_id']).execute()),
    ...(await store
      .selectFrom('steps')
      .select(['plan_id as erasable', 'incident_id'])
      .where('incident_id', 'in', ids)
      .execute()),
  ];
  return new Map(rows.flatMap(({ erasable, incident_id }) => (erasable ? [[erasable, incident_id]] : [])));
}
