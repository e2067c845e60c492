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

/** The incident that this one follows, and those that follow it. */
export async function readRelated(store: Store, id: string): Promise<string[]> {
  const rows = await store
    .selectFrom('incidents')
    .select('id')
    .where((eb) =>
      eb.or([
        eb('follows', '=', id),
        eb('id', '=', eb.selectFrom('incidents').select('follows').where('id', '=', id)),
      ]),
    )
    .orderBy('opened_at')
    .execute();
  return rows.map((row) => row.id);
}

/** Ends an incident's window now, unless it has ended. */
export async function closeWindow(tx: Writing, id: string): Promise<void> {
  await tx
    .updateTable('incidents')
    .set({ window_end: Date.now() })
    .where('id', '=', id)
    .where('window_end', 'is', null)
    .execute();
}

/** Gives an incident other inputs, and remembers where its old ones are. */
export async function replaceInputs(tx: Writing, incident: IncidentRow, inputsId: string): Promise<void> {
  await tx
    .insertInto('former_inputs')
    .values({ inputs_id: incident.inputs_id, incident_id: incident.id })
    .execute();
  await updateIncident(tx, incident.id, { inputs_id: inputsId });
}

export async function readFormerInputIds(store: Store, id: string): Promise<string[]> {
  const rows = await store
    .selectFrom('former_inputs')
    .select('inputs_id')
    .where('incident_id', '=', id)
    .execute();
  return rows.map((row) => row.inputs_id);
}

/** The incident that this episode of an alert opened or joined, if it has come before. */
export async function incidentOfEpisode(store: Store, episode: string): Promise<string | undefined> {
  return (
    await store.selectFrom('alerts').select('incident_id').where('episode', '=', episode).executeTakeFirst()
  )?.incident_id;
}
