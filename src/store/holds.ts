import type { Store, Writing } from './database.ts';
import type { HoldRow } from './governance-tables.ts';

export async function addHold(
  tx: Writing,
  hold: Omit<HoldRow, 'released_by' | 'released_at'>,
): Promise<void> {
  await tx.insertInto('holds').values(hold).execute();
}

export function findHold(store: Store, id: string): Promise<HoldRow | undefined> {
  return store.selectFrom('holds').selectAll().where('id', '=', id).executeTakeFirst();
}

/** Releases a hold, and forgets whom it was about. */
export async function endHold(
  tx: Writing,
  id: string,
  released_by: string,
  released_at: number,
): Promise<void> {
  await tx.updateTable('holds').set({ scope: null, released_by, released_at }).where('id', '=', id).execute();
}

/** Has each purge that a hold kept waiting look again, and gives their ids. */
export async function makeHeldPurgesDue(tx: Writing, due_at: number): Promise<string[]> {
  const purges = await tx
    .updateTable('purges')
    .set({ due_at })
    .where('id', 'in', tx.selectFrom('purge_stores').select('purge_id').where('state', '=', 'held'))
    .returning('id')
    .execute();
  return purges.map(({ id }) => id);
}

export function readHoldsInForce(store: Store): Promise<HoldRow[]> {
  return store.selectFrom('holds').selectAll().where('scope', 'is not', null).execute();
}

/** Every hold, oldest first, each with its reason as JSON. */
export function readHoldsWithReasons(store: Store): Promise<(HoldRow & { reason: string })[]> {
  return store
    .selectFrom('holds')
    .innerJoin('erasables', 'erasables.id', 'holds.reason_id')
    .selectAll('holds')
    .select('value as reason')
    .orderBy('placed_at')
    .execute();
}
