import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Expression, type RawBuilder, sql, type SqlBool } from 'kysely';
import { inBatches } from '../batches.ts';
import type { Store } from './database.ts';

/** The latest time that a date can hold. */
export const END_OF_TIME = 8.64e15;

/** Whole traces. Each part narrows it. */
export interface TraceScope {
  traceIds?: readonly string[] | undefined;
  /** A trace must hold one of these. */
  pseudonyms?: readonly string[] | undefined;
  /** A trace needs one event that is this agent's and began in the window. */
  agent?: string | undefined;
  since: number;
  until: number;
}

export function findTraces(store: Store, scope: TraceScope): Promise<string[]> {
  const { traceIds, pseudonyms, agent, since, until } = scope;
  const ofAgent = agent === undefined ? sql`` : sql`and agent = ${agent}`;
  return tracesHaving(store, traceIds, [
    someEvent(sql`started_at between ${since} and ${until} ${ofAgent}`),
    ...(pseudonyms ? [someEvent(holdsAny('body', pseudonyms))] : []),
  ]);
}

/** The traces whose events, taken together, meet every condition. */
export async function tracesHaving(
  store: Store,
  among: readonly string[] | undefined,
  conditions: Expression<SqlBool>[],
): Promise<string[]> {
  const query = store
    .selectFrom('events')
    .select('trace_id')
    .groupBy('trace_id')
    .having((eb) => eb.and(conditions));
  // SQLite reads on the thread that answers leases, so a full scan goes a sixteenth at a time.
  const parts = among
    ? inBatches(among).map((ids) => query.where('trace_id', 'in', ids))
    : Array.from('0123456789abcdef', (digit) =>
        query.where('trace_id', '>=', digit).where('trace_id', '<', `${digit}g`),
      );
  const found: string[] = [];
  for (const part of parts) {
    for (const { trace_id } of await part.execute()) found.push(trace_id);
    await nextTurn();
  }
  return found;
}

/** Whether a column holds any of these ids or pseudonyms. */
export function holdsAny(column: 'body' | 'bundle', needles: readonly string[]): RawBuilder<SqlBool> {
  const tests = needles.map((needle) => sql`${sql.ref(column)} like ${`%${needle}%`}`);
  return sql`(${sql.join([sql`1 = 0`, ...tests], sql` or `)})`;
}

function someEvent(condition: Expression<unknown>): Expression<SqlBool> {
  return sql`max(case when ${condition} then 1 else 0 end) = 1`;
}
