import type { Insertable } from 'kysely';
import type { Store, Writing } from './database.ts';
import type { IncidentRow, StepRow, Tables } from './tables.ts';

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

/** The windows that are open, or that ended at or after a time. */
export async function readWindowsSince(
  store: Store,
  time: number,
): Promise<{ since: number; until: number }[]> {
  const rows = await store
    .selectFrom('incidents')
    .select(['window_start', 'window_end'])
    .where((eb) => eb.or([eb('window_end', 'is', null), eb('window_end', '>=', time)]))
    .execute();
  return rows.map((row) => ({ since: row.window_start, until: row.window_end ?? Infinity }));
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

/** Stores a new incident, with each of its steps ready for its workflow. */
export async function insertIncident(
  tx: Writing,
  incident: Insertable<IncidentRow>,
  steps: readonly Pick<StepRow, 'id' | 'owner'>[],
): Promise<void> {
  await tx.insertInto('incidents').values(incident).execute();
  const fresh = { incident_id: incident.id, state: 'pending', turn: 0, recheck: 'now' } as const;
  await tx
    .insertInto('steps')
    .values(steps.map(({ id, owner }) => ({ ...fresh, id, owner })))
    .execute();
}

export async function insertAlert(tx: Writing, alert: Tables['alerts']): Promise<void> {
  await tx.insertInto('alerts').values(alert).execute();
}
