import type { Store, Writing } from './database.ts';
import type { IncidentRow } from './tables.ts';

export function findIncident(
  store: Store,
  by: 'id' | 'join_key',
  value: string,
): Promise<IncidentRow | undefined> {
  return store.selectFrom('incidents').selectAll().where(by, '=', value).executeTakeFirst();
}

export async function updateIncident(tx: Writing, id: string, change: Partial<IncidentRow>): Promise<void> {
  await tx.updateTable('incidents').set(change).where('id', '=', id).execute();
}

/** Records that the incident's workflow is owed a signal, in the transaction of the decision itself. */
export async function raiseRevision(tx: Writing, id: string): Promise<void> {
  await tx
    .updateTable('incidents')
    .set((eb) => ({ revision: eb('revision', '+', 1) }))
    .where('id', '=', id)
    .execute();
}

/** The incidents whose workflows have a decision to catch up with, and every open one too if asked. */
export function readOwed(
  store: Store,
  { allOpen }: { allOpen: boolean },
): Promise<Pick<IncidentRow, 'id' | 'revision'>[]> {
  return store
    .selectFrom('incidents')
    .select(['id', 'revision'])
    .where((eb) =>
      eb.or([eb('revision', '>', eb.ref('revision_seen')), ...(allOpen ? [eb('state', '=', 'open')] : [])]),
    )
    .execute();
}
