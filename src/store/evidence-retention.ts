// An incident's evidence and its kept writes lapse together.
import type { Store, Writing } from './database.ts';
import type { IncidentRow } from './tables.ts';

/** The incidents that ended before this time, and still have either. */
export function readLapsedIncidents(
  store: Store,
  before: number,
): Promise<Pick<IncidentRow, 'id' | 'window_start' | 'ended_at'>[]> {
  return store
    .selectFrom('incidents')
    .select(['id', 'window_start', 'ended_at'])
    .where('ended_at', '<', before)
    .where((eb) =>
      eb.or([
        eb('id', 'in', eb.selectFrom('evidence').select('incident_id')),
        eb('id', 'in', eb.selectFrom('kept_writes').select('incident_id')),
      ]),
    )
    .execute();
}

export function readEvidenceTexts(store: Store, id: string): Promise<{ agent: string; body: string }[]> {
  return store
    .selectFrom('evidence')
    .select(['agent', 'bundle as body'])
    .where('incident_id', '=', id)
    .unionAll(store.selectFrom('kept_writes').select(['agent', 'body']).where('incident_id', '=', id))
    .execute();
}

export async function deleteEvidence(tx: Writing, id: string): Promise<void> {
  await tx.deleteFrom('evidence').where('incident_id', '=', id).execute();
  await tx.deleteFrom('kept_writes').where('incident_id', '=', id).execute();
}
