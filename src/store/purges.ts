import { z } from 'zod';
import { NotFoundError } from '../errors.ts';
import type { Store, Writing } from './database.ts';
import type { PurgeRow, PurgeStoreRow } from './governance-tables.ts';

export type PurgeStoreKey = Pick<PurgeStoreRow, 'purge_id' | 'name'>;

export function findPurge(store: Store, id: string): Promise<PurgeRow | undefined> {
  return store.selectFrom('purges').selectAll().where('id', '=', id).executeTakeFirst();
}

export async function readPurge(store: Store, id: string): Promise<PurgeRow> {
  const purge = await findPurge(store, id);
  if (purge) return purge;
  throw new NotFoundError('There is no purge with that id. `firebreak purge list` shows the ids.');
}

export async function updatePurge(tx: Writing, id: string, change: Partial<PurgeRow>): Promise<void> {
  await tx.updateTable('purges').set(change).where('id', '=', id).execute();
}

export function readPurgeStores(store: Store, id: string): Promise<PurgeStoreRow[]> {
  return store
    .selectFrom('purge_stores')
    .selectAll()
    .where('purge_id', '=', id)
    .orderBy('position')
    .execute();
}

export function readPurgeStore(
  store: Store,
  { purge_id, name }: PurgeStoreKey,
): Promise<PurgeStoreRow | undefined> {
  return store
    .selectFrom('purge_stores')
    .selectAll()
    .where('purge_id', '=', purge_id)
    .where('name', '=', name)
    .executeTakeFirst();
}

export async function updatePurgeStore(
  tx: Writing,
  { purge_id, name }: PurgeStoreKey,
  change: Partial<PurgeStoreRow>,
): Promise<void> {
  await tx
    .updateTable('purge_stores')
    .set(change)
    .where('purge_id', '=', purge_id)
    .where('name', '=', name)
    .execute();
}

export async function noteWithdrawn(tx: Writing, id: string, caseIds: readonly string[]): Promise<void> {
  if (caseIds.length === 0) return;
  const earlier = listIn((await readPurge(tx, id)).withdrawn_cases);
  await updatePurge(tx, id, { withdrawn_cases: JSON.stringify([...earlier, ...caseIds]) });
}

/** The purges whose next pass was due by this time. */
export function readDuePurges(store: Store, by: number): Promise<Pick<PurgeRow, 'id' | 'due_at'>[]> {
  return store.selectFrom('purges').select(['id', 'due_at']).where('due_at', '<=', by).execute();
}

export function listIn(column: string): string[] {
  return z.array(z.string()).parse(JSON.parse(column));
}
