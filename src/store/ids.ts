import type { Store } from './database.ts';

export type IdTable = 'incidents' | 'traces' | 'cases' | 'purges' | 'nights';

/** Up to two ids that begin with this text, which ends in a hex digit. */
export async function idsBeginning(store: Store, table: IdTable, start: string): Promise<string[]> {
  const rows = await store
    .selectFrom(table)
    .select('id')
    .distinct()
    .where((eb) => eb.between('id', start, `${start}g`))
    .limit(2)
    .execute();
  return rows.map(({ id }) => id);
}

/** Those of these traces in which an agent has any event. */
export async function tracesWithAgent(
  store: Store,
  agent: string,
  ids: readonly string[],
): Promise<Set<string>> {
  if (ids.length === 0) return new Set();
  const rows = await store
    .selectFrom('traces')
    .select('id')
    .where('id', 'in', ids)
    .where('agent', '=', agent)
    .execute();
  return new Set(rows.map(({ id }) => id));
}
