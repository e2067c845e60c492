import { setImmediate as nextTurn } from 'node:timers/promises';
import { sql } from 'kysely';
import { inBatches } from '../batches.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { Store } from './database.ts';
import type { EventRow } from './event-tables.ts';
import { eventOf, type Window } from './traces.ts';

const PAGE_WRITES = 120;
export const TRACE_ID_LENGTH = 32;
/** Written out, since a planner uses a partial index only for a condition that it can read. */
const IS_WRITE = sql<boolean>`is_write = 1`;

/** A write that was sent, with the digest that it shares with the other writes of its act. */
export interface StoredWrite {
  event: TraceEvent;
  /** Null: it has no identity. */
  act: string | null;
}

export type ActColumns = Pick<EventRow, 'act' | 'other_act'>;

export function spanKey({ trace_id, span_id }: Pick<TraceEvent, 'trace_id' | 'span_id'>): string {
  return trace_id + span_id;
}

/** The writes with these span keys, whether stored or kept from a purge. */
export async function writesAt(store: Store, spans: readonly string[]): Promise<TraceEvent[]> {
  const wanted = new Set(spans);
  const found = new Map<string, TraceEvent>();
  for (const ids of inBatches([...new Set(spans.map((span) => span.slice(0, TRACE_ID_LENGTH)))])) {
    for (const table of ['events', 'kept_writes'] as const) {
      const rows = await store
        .selectFrom(table)
        .select(['trace_id', 'span_id', 'body'])
        .where('trace_id', 'in', ids)
        .execute();
      for (const row of rows) if (wanted.delete(spanKey(row))) found.set(spanKey(row), eventOf(row.body));
      if (wanted.size === 0) break;
    }
  }
  return [...found.values()];
}

/** An agent's calls in these traces that a guard refused. */
export async function refusalsIn(
  store: Store,
  agent: string,
  traceIds: readonly string[],
): Promise<TraceEvent[]> {
  const rows = await store
    .selectFrom('events')
    .select('body')
    .where('trace_id', 'in', traceIds)
    .where('body', 'like', '%"refused":%')
    .execute();
  return rows.map(({ body }) => eventOf(body)).filter((event) => event.refused && event.agent === agent);
}

export function writeOf({ act, body }: Pick<EventRow, 'act' | 'body'>): StoredWrite {
  return { event: eventOf(body), act };
}

/** Gives each write the act that others have under any of its digests, so that a key rotation splits no act. */
export async function joinActs(
  store: Store,
  writes: readonly { event: TraceEvent; acts: string[] }[],
): Promise<Map<TraceEvent, ActColumns>> {
  const joined = new Map<string, string>();
  const twice = store.selectFrom('events').select('other_act').where('other_act', 'is not', null).limit(1);
  const hasRotated = writes.length > 0 && (await twice.executeTakeFirst()) !== undefined;
  for (const digests of hasRotated ? inBatches(writes.flatMap(({ acts }) => acts)) : []) {
    const rows = await store
      .selectFrom('events')
      .select(['act', 'other_act'])
      .distinct()
      .where('other_act', 'in', digests)
      .execute();
    for (const { act, other_act } of rows) if (act && other_act) joined.set(other_act, act);
  }
  for (const digests of inBatches(writes.flatMap(({ acts }) => acts.slice(1)))) {
    for (const table of ['events', 'kept_writes'] as const) {
      const rows = await store
        .selectFrom(table)
        .select('act')
        .distinct()
        .where('act', 'in', digests)
        .execute();
      for (const { act } of rows) if (act) joined.set(act, act);
    }
  }
  // Those with two digests go first, so that the others of the batch find them by either.
  const columns = new Map<TraceEvent, ActColumns>();
  for (const { event, acts } of writes.toSorted((a, b) => b.acts.length - a.acts.length)) {
    const act = acts.map((digest) => joined.get(digest)).find(Boolean) ?? acts[0];
    if (act === undefined) continue;
    for (const digest of acts) joined.set(digest, act);
    columns.set(event, { act, other_act: acts.find((digest) => digest !== act) ?? null });
  }
  return columns;
}

/** An agent's writes in a window, oldest first, a page at a time. */
export function writesIn(
  store: Store,
  agent: string,
  { since, until }: Window,
): AsyncGenerator<StoredWrite[]> {
  return pagesOf(store, sql<boolean>`${IS_WRITE} and agent = ${agent} and started_at <= ${until}`, since);
}

export async function lastWriteBefore(
  store: Store,
  agent: string,
  time: number,
): Promise<TraceEvent | undefined> {
  const row = await store
    .selectFrom('events')
    .select('body')
    .where(IS_WRITE)
    .where('agent', '=', agent)
    .where('started_at', '<', time)
    .orderBy('started_at', 'desc')
    .limit(1)
    .executeTakeFirst();
  return row && eventOf(row.body);
}

/** These writes with their acts. One that has been deleted meanwhile has none. */
export async function withActs(store: Store, writes: readonly TraceEvent[]): Promise<StoredWrite[]> {
  const acts = new Map<string, string | null>();
  for (const ids of inBatches([...new Set(writes.map(({ trace_id }) => trace_id))])) {
    const rows = await store
      .selectFrom('events')
      .select(['trace_id', 'span_id', 'act'])
      .where('trace_id', 'in', ids)
      .execute();
    for (const row of rows) acts.set(spanKey(row), row.act);
  }
  return writes.map((event) => ({ event, act: acts.get(spanKey(event)) ?? null }));
}

/** Those of these acts that may have more than one write. Most have not, and the index alone can tell. */
export async function sharedActs(store: Store, acts: readonly string[]): Promise<string[]> {
  const shared = new Set<string | null>();
  const kept = store.selectFrom('kept_writes').select('act');
  const isAnyKept = acts.length > 0 && (await kept.limit(1).executeTakeFirst()) !== undefined;
  for (const some of inBatches([...new Set(acts)])) {
    const stored = store
      .selectFrom('events')
      .select('act')
      .where('act', 'in', some)
      .groupBy('act')
      .having(sql<boolean>`count(*) > 1`);
    const query = isAnyKept ? stored.union(kept.where('act', 'in', some)) : stored;
    for (const { act } of await query.execute()) shared.add(act);
  }
  return [...shared].filter((act) => act !== null);
}

/**
 * The writes of one act, among them those of purged traces that an incident has kept.
 * @param pages How far to read, from the oldest on.
 */
export async function writesOfAct(store: Store, act: string, pages: 'first' | 'all'): Promise<StoredWrite[]> {
  const kept = await store.selectFrom('kept_writes').select(['act', 'body']).where('act', '=', act).execute();
  const writes = kept.map(writeOf);
  for await (const page of pagesOf(store, sql<boolean>`act = ${act}`, 0)) {
    writes.push(...page);
    if (pages === 'first') break;
  }
  return [...new Map(writes.map((write) => [spanKey(write.event), write])).values()];
}

async function* pagesOf(
  store: Store,
  condition: typeof IS_WRITE,
  since: number,
): AsyncGenerator<StoredWrite[]> {
  for (let after = { started_at: since, trace_id: '', span_id: '' }; ; await nextTurn()) {
    const page = await store
      .selectFrom('events')
      .select(['started_at', 'trace_id', 'span_id', 'act', 'body'])
      .where(condition)
      .where(
        sql<boolean>`(started_at, trace_id, span_id) > (${after.started_at}, ${after.trace_id}, ${after.span_id})`,
      )
      .orderBy('started_at')
      .orderBy('trace_id')
      .orderBy('span_id')
      .limit(PAGE_WRITES)
      .execute();
    yield page.map(writeOf);
    const last = page[PAGE_WRITES - 1];
    if (!last) return;
    after = last;
  }
}
