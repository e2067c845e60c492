// An incident's evidence, its kept writes and the services' records lapse together.
import type { NotNull } from 'kysely';
import type { Store, Writing } from './database.ts';
import type { IncidentRow } from './tables.ts';

/** The incidents that ended before this time, and still have any. */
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
        eb.exists(eb.selectFrom('findings').select('span').whereRef('incident_id', '=', 'incidents.id')),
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
    .unionAll(
      store
        .selectFrom('findings')
        .select(['agent', 'body'])
        .where('incident_id', '=', id)
        .where('body', 'is not', null)
        .$narrowType<{ body: NotNull }>(),
    )
    .execute();
}

export async function deleteEvidence(tx: Writing, id: string): Promise<void> {
  for (const table of ['evidence', 'kept_writes', 'findings', 'reconciliations'] as const)
    await tx.deleteFrom(table).where('incident_id', '=', id).execute();
}
