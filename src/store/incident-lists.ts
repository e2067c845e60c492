// What is read of many incidents at once.
import type { Store } from './database.ts';
import type { IncidentRow, IncidentState, StepRow } from './tables.ts';

type Listed = Pick<IncidentRow, 'id' | 'state' | 'runbook_name' | 'opened_at'>;

interface ListedStep extends Pick<StepRow, 'incident_id' | 'id' | 'owner' | 'state'> {
  waitingFor: StepRow['waiting_for'];
  askedAt: number | null;
  ackedBy: string | null;
  escalateAt: number | null;
  escalatedTo: string | null;
}

/** Open incidents first, then the newest, and the steps of them all. */
export async function readNewestIncidents(
  store: Store,
  limit: number,
  state?: IncidentState,
): Promise<{ incidents: Listed[]; steps: ListedStep[] }> {
  const newest = store
    .selectFrom('incidents')
    .$if(state !== undefined, (query) => query.where('state', '=', state ?? 'open'))
    .orderBy((eb) => eb('state', '=', 'open'), 'desc')
    .orderBy('opened_at', 'desc')
    .limit(limit);
  return {
    incidents: await newest.select(['id', 'state', 'runbook_name', 'opened_at']).execute(),
    steps: await store
      .selectFrom('steps')
      .select(['incident_id', 'id', 'owner', 'state', 'waiting_for as waitingFor', 'asked_at as askedAt'])
      .select(['acked_by as ackedBy', 'escalate_at as escalateAt', 'escalated_to as escalatedTo'])
      .where('incident_id', 'in', newest.select('id'))
      .execute(),
  };
}

export async function readOpenIncidentIds(store: Store): Promise<string[]> {
  const rows = await store.selectFrom('incidents').select('id').where('state', '=', 'open').execute();
  return rows.map(({ id }) => id);
}

export function readRunbooksAndInputs(
  store: Store,
  ids: readonly string[],
): Promise<{ id: string; runbook: string; inputs: string | null }[]> {
  return store
    .selectFrom('incidents')
    .leftJoin('erasables', 'erasables.id', 'incidents.inputs_id')
    .select(['incidents.id as id', 'runbook', 'value as inputs'])
    .where('incidents.id', 'in', ids)
    .execute();
}
