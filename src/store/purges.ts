import { z } from 'zod';
import { NotFoundError } from '../errors.ts';
import type { Store, Writing } from './database.ts';
import type { PurgeRow, PurgeStoreRow } from './governance-tables.ts';

/** A place in a receipt, after the stores that were planned. */
const LAST = 1000;

export type PurgeStoreKey = Pick<PurgeStoreRow, 'purge_id' | 'name'>;

export function findPurge(store: Store, id: string): Promise<PurgeRow | undefined> {
  return store.selectFrom('purges').selectAll().where('id', '=', id).executeTakeFirst();
}

export async function readPurge(store: Store, id: string): Promise<PurgeRow> {
  const purge = await findPurge(store, id);
  if (purge) return purge;
  throw new NotFoundError('There is no purge with that id. `firebreak purge list` shows the ids.');
}

export async function addPurge(
  tx: Writing,
  purge: Omit<PurgeRow, 'withdrawn_cases' | 'passed_at' | 'superseded_at' | 'running_until'>,
  stores: readonly Pick<PurgeStoreRow, 'name' | 'found' | 'remaining'>[],
): Promise<void> {
  await tx
    .insertInto('purges')
    .values({ ...purge, withdrawn_cases: '[]' })
    .execute();
  const waiting = {
    purge_id: purge.id,
    state: 'pending',
    detail: 'Its turn has not come.',
    deletes: 0,
  } as const;
  await tx
    .insertInto('purge_stores')
    .values(stores.map((store, position) => ({ ...waiting, ...store, position })))
    .execute();
}

/** The newest purges, oldest first. */
export async function readPurges(store: Store, limit: number, incidentId?: string): Promise<PurgeRow[]> {
  let query = store.selectFrom('purges').selectAll().orderBy('requested_at', 'desc').limit(limit);
  if (incidentId !== undefined) query = query.where('incident_id', '=', incidentId);
  return (await query.execute()).toReversed();
}

/** Ends a purge where it stands. It deletes no more, and forgets whom it was for. */
export function supersede(tx: Writing, id: string): Promise<void> {
  return updatePurge(tx, id, { superseded_at: Date.now(), selector: null, due_at: null });
}

/** Forgets the selectors of the purges that have had nothing to do since this time. */
export async function forgetSelectors(tx: Writing, idleSince: number): Promise<number> {
  const open = tx.selectFrom('incidents').select('id').where('state', '=', 'open');
  const forgotten = await tx
    .updateTable('purges')
    .set({ selector: null })
    .where('selector', 'is not', null)
    .where('due_at', 'is', null)
    .where('passed_at', '<', idleSince)
    .where((eb) => eb('incident_id', 'is', null).or('incident_id', 'not in', open))
    .where(
      'id',
      'not in',
      tx.selectFrom('purge_stores').select('purge_id').where('state', 'in', ['held', 'awaiting-expiry']),
    )
    .returning('id')
    .execute();
  return forgotten.length;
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

/** Has the next pass come to a store, which is added to the receipt if it is not on it. */
export async function queueTurn(tx: Writing, key: PurgeStoreKey, detail: string): Promise<void> {
  const queued = { state: 'pending', detail, due_at: null, accepted_by: null, acceptance_id: null } as const;
  await tx
    .insertInto('purge_stores')
    .values({ ...key, position: LAST, deletes: 0, ...queued })
    .onConflict((conflict) => conflict.columns(['purge_id', 'name']).doUpdateSet(queued))
    .execute();
}

/** Every line of a receipt that names an item. */
export function readLinesWithNames(store: Store): Promise<PurgeStoreRow[]> {
  return store.selectFrom('purge_stores').selectAll().where('unsearched', '<>', '[]').execute();
}

export async function lastReleaseOfHold(store: Store): Promise<number> {
  const { at } = await store
    .selectFrom('holds')
    .select(({ fn }) => fn.max<number | null>('released_at').as('at'))
    .executeTakeFirstOrThrow();
  return at ?? 0;
}

export async function noteWithdrawn(tx: Writing, id: string, caseIds: readonly string[]): Promise<void> {
  if (caseIds.length === 0) return;
  const earlier = listIn((await readPurge(tx, id)).withdrawn_cases);
  await updatePurge(tx, id, { withdrawn_cases: JSON.stringify([...earlier, ...caseIds]) });
}

export function listIn(column: string | null): string[] {
  return z.array(z.string()).parse(JSON.parse(column ?? '[]'));
}
