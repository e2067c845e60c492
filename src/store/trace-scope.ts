import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Expression, type ExpressionBuilder, sql, type SqlBool } from 'kysely';
import { inBatches } from '../batches.ts';
import type { Sensitivity } from '../policy/policy.ts';
import type { Store } from './database.ts';
import { holding, mayHold, type Subjects } from './subjects.ts';
import type { Tables } from './tables.ts';
import { rankOf } from './traces.ts';

/** The latest time that a date can hold. */
export const END_OF_TIME = 8.64e15;
export const ALL_TIME = { since: 0, until: END_OF_TIME };

const PAGE_EVENTS = 2000;

/** Whole traces. Each part narrows it. */
export interface TraceScope {
  traceIds?: readonly string[] | undefined;
  /** A trace must hold one of these. */
  subjects?: Subjects | undefined;
  /** A trace needs one event that is this agent's and began in the window. */
  agent?: string | undefined;
  since: number;
  until: number;
}

export async function findTraces(store: Store, scope: TraceScope): Promise<string[]> {
  const { traceIds, subjects, agent, since, until } = scope;
  const ofAgent = agent === undefined ? sql`` : sql`and agent = ${agent}`;
  return tracesHaving(store, subjects ? await tracesHolding(store, traceIds, subjects) : traceIds, [
    sql`max(case when started_at between ${since} and ${until} ${ofAgent} then 1 else 0 end) = 1`,
  ]);
}

/** The traces of one class in which nothing began at or after `before`. */
export function findOldTraces(
  store: Store,
  sensitivity: Sensitivity,
  before: number,
  among?: readonly string[],
): Promise<string[]> {
  return tracesHaving(store, among, [
    sql`max(sensitivity) = ${rankOf(sensitivity)} and max(started_at) < ${before}`,
  ]);
}

export async function readTracedAgents(store: Store): Promise<string[]> {
  const rows = await store.selectFrom('traces').select('agent').distinct().execute();
  return rows.map(({ agent }) => agent);
}

/** The traces whose events, taken together, meet every condition. */
async function tracesHaving(
  store: Store,
  among: readonly string[] | undefined,
  conditions: Expression<SqlBool>[],
): Promise<string[]> {
  const query = store
    .selectFrom('events')
    .select('trace_id')
    .groupBy('trace_id')
    .having((eb) => eb.and(conditions));
  const found: string[] = [];
  for (const part of partsOf(among)) {
    for (const { trace_id } of await query.where(part).execute()) found.push(trace_id);
    await nextTurn();
  }
  return found;
}

/** When the last event of these traces began. */
export async function latestStart(store: Store, traceIds: readonly string[]): Promise<number> {
  let latest = 0;
  for (const ids of inBatches(traceIds)) {
    const { start } = await store
      .selectFrom('events')
      .select(({ fn }) => fn.max('started_at').as('start'))
      .where('trace_id', 'in', ids)
      .executeTakeFirstOrThrow();
    latest = Math.max(latest, start);
  }
  return latest;
}

async function tracesHolding(
  store: Store,
  among: readonly string[] | undefined,
  subjects: Subjects,
): Promise<string[]> {
  const holds = holding(subjects);
  const query = store
    .selectFrom('events')
    .select(['trace_id', 'span_id', 'body'])
    .where(mayHold('body', subjects))
    .orderBy('trace_id')
    .orderBy('span_id')
    .limit(PAGE_EVENTS);
  const found = new Set<string>();
  for (const part of partsOf(among)) {
    for (let next = query.where(part); ;) {
      const page = await next.execute();
      for (const { trace_id, body } of page) if (!found.has(trace_id) && holds(body)) found.add(trace_id);
      await nextTurn();
      const last = page[PAGE_EVENTS - 1];
      if (!last) break;
      next = query
        .where(part)
        .where((eb) => eb(eb.refTuple('trace_id', 'span_id'), '>', eb.tuple(last.trace_id, last.span_id)));
    }
  }
  return [...found];
}

type Part = (eb: ExpressionBuilder<Tables, 'events'>) => Expression<SqlBool>;

/** SQLite reads on the thread that answers leases, so a full scan goes a sixteenth at a time. */
function partsOf(among: readonly string[] | undefined): Part[] {
  return among
    ? inBatches(among).map((ids) => (eb) => eb('trace_id', 'in', ids))
    : Array.from(
        '0123456789abcdef',
        (digit) => (eb) => eb('trace_id', '>=', digit).and('trace_id', '<', `${digit}g`),
      );
}
