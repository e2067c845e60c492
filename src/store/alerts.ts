import type { Store } from './database.ts';

export async function countAlerts(store: Store, incidentId: string): Promise<number> {
  const { alerts } = await store
    .selectFrom('alerts')
    .select(({ fn }) => fn.countAll<number>().as('alerts'))
    .where('incident_id', '=', incidentId)
    .executeTakeFirstOrThrow();
  return alerts;
}

/** The labels of an incident's first alerts. */
export async function readAlertLabels(store: Store, incidentId: string, limit: number): Promise<unknown[]> {
  const rows = await store
    .selectFrom('alerts')
    .innerJoin('erasables', 'erasables.id', 'alerts.labels_id')
    .select('value')
    .where('incident_id', '=', incidentId)
    .orderBy('received_at')
    .limit(limit)
    .execute();
  return rows.map(({ value }): unknown => JSON.parse(value));
}
