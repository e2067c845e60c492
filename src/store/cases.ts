import { inBatches } from '../batches.ts';
import type { CaseRow, CaseState } from './case-tables.ts';
import type { Store, Writing } from './database.ts';
import { holding, mayHold, type Subjects } from './subjects.ts';
import { END_OF_TIME } from './trace-scope.ts';

export interface PurgedValues extends Partial<Subjects> {
  traceIds: readonly string[];
}

/** The ids of the cases that came from these traces, or hold one of these subjects. */
export async function casesHolding(
  store: Store,
  { traceIds, pseudonyms = [], values = [] }: PurgedValues,
  filedBy = END_OF_TIME,
): Promise<string[]> {
  const cases = store.selectFrom('cases').select('id').where('created_at', '<=', filedBy);
  const ids = new Set<string>();
  for (const links of inBatches([...traceIds, ...pseudonyms])) {
    const linked = store.selectFrom('case_links').select('case_id').where('link', 'in', links);
    for (const { id } of await cases.where('id', 'in', linked).execute()) ids.add(id);
  }
  if (values.length > 0) {
    const plain = { pseudonyms: [], values };
    const holds = holding(plain);
    for (const { id, body } of await cases.select('body').where(mayHold('body', plain)).execute())
      if (body !== null && holds(body)) ids.add(id);
  }
  return [...ids].toSorted();
}

/** Erases those cases and gives their ids. An id stays, so that a pinned version can say what it has lost. */
export async function withdrawCases(tx: Writing, purged: PurgedValues, filedBy?: number): Promise<string[]> {
  const ids = await casesHolding(tx, purged, filedBy);
  for (const batch of inBatches(ids)) {
    await tx.deleteFrom('case_links').where('case_id', 'in', batch).execute();
    await tx
      .updateTable('cases')
      .set({ state: 'withdrawn', body: null, decided_by: null, decided_at: Date.now() })
      .where('id', 'in', batch)
      .execute();
  }
  return ids;
}

/** Stores a case, in place of the one with its id. */
export async function putCase(tx: Writing, row: CaseRow, links: readonly string[]): Promise<void> {
  await tx
    .insertInto('cases')
    .values(row)
    .onConflict((conflict) => conflict.column('id').doUpdateSet(row))
    .execute();
  for (const batch of inBatches([...new Set(links)])) {
    await tx
      .insertInto('case_links')
      .values(batch.map((link) => ({ link, case_id: row.id })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

export function readCaseRow(store: Store, id: string): Promise<CaseRow | undefined> {
  return store.selectFrom('cases').selectAll().where('id', '=', id).executeTakeFirst();
}

/** Oldest first. */
export function readCaseRows(store: Store, state?: CaseState): Promise<CaseRow[]> {
  const all = store.selectFrom('cases').selectAll().orderBy('created_at').orderBy('id');
  return (state ? all.where('state', '=', state) : all).execute();
}

/** The traces that a random sample is drawn from. */
export async function traceIdsToDrawFrom(
  store: Store,
  { agent, since }: { agent?: string | undefined; since?: number | undefined },
): Promise<string[]> {
  let query = store.selectFrom('events').select('trace_id').distinct();
  if (agent !== undefined) query = query.where('agent', '=', agent);
  if (since !== undefined) query = query.where('started_at', '>=', since);
  return (await query.execute()).map(({ trace_id }) => trace_id);
}
