import { setImmediate as nextTurn } from 'node:timers/promises';
import { sql } from 'kysely';
import { inBatches } from '../batches.ts';
import { bySeq, TraceEvent } from '../policy/event.ts';
import { Sensitivity } from '../policy/policy.ts';
import type { Store } from './database.ts';
import type { TraceRow } from './event-tables.ts';

// SQLite reads on the thread that answers requests, so each of these is a few milliseconds of work.
const PAGE_EVENTS = 150;
const PAGE_TRACES = 250;
const TRACES_PER_READ = 14;

/** Up to this many traces are found by their time and then sorted. More are quicker to find in id order. */
const MAX_SORTED_TRACES = 10_000;
/** A trace that lasts longer is in the index `long_traces`. */
const LONG_TRACE_MS = 600_000;

export interface TraceFilter {
  ids?: readonly string[] | undefined;
  agent?: string | undefined;
  /** Traces with an event that started at or after this time. */
  since?: number | undefined;
  /** Traces whose id sorts after this one, to go on where a page ended. */
  after?: string | undefined;
}

export interface Window {
  since: number;
  until: number;
}

/** Each matching trace whole, in the order of their ids. It reads in pieces, and lets other work in between. */
export async function* readTraces(store: Store, filter: TraceFilter): AsyncGenerator<TraceEvent[]> {
  const { agent, since = 0 } = filter;
  let isFirst = true;
  for await (const ids of matchingIds(store, filter)) {
    for (let left = ids; left.length > 0;) {
      if (!isFirst) await nextTurn();
      isFirst = false;
      const { traces, through } = await readSome(store, left.slice(0, TRACES_PER_READ));
      left = left.slice(left.indexOf(through) + 1);
      for (const trace of traces) {
        const shown = agent === undefined ? trace : trace.filter((event) => event.agent === agent);
        if (shown.length > 0 && trace.some(({ started_at }) => started_at >= since))
          yield shown.toSorted(bySeq);
      }
    }
  }
}

/** The events of every matching trace, as one list. */
export async function readEvents(store: Store, filter: TraceFilter): Promise<TraceEvent[]> {
  const traces: TraceEvent[][] = [];
  for await (const trace of readTraces(store, filter)) traces.push(trace);
  return traces.flat();
}

async function* matchingIds(store: Store, filter: TraceFilter): AsyncGenerator<string[]> {
  const { agent, since, after = '' } = filter;
  const few = filter.ids ?? (since === undefined ? undefined : await fewSince(store, agent, since));
  if (few) {
    yield* inBatches([...new Set(few)].filter((id) => id > after).toSorted());
    return;
  }
  for (let last: string | undefined = after; last !== undefined; await nextTurn()) {
    const rows: Pick<TraceRow, 'id' | 'agent' | 'last_at'>[] = await store
      .selectFrom('traces')
      .select(['id', 'agent', 'last_at'])
      .where('id', '>', last)
      .orderBy('id')
      .limit(PAGE_TRACES)
      .execute();
    last = rows[PAGE_TRACES - 1]?.id;
    // The page may end among one trace's rows, so that trace is read whatever they say.
    const fitting = rows.filter(
      (row) => row.id === last || ((agent ?? row.agent) === row.agent && row.last_at >= (since ?? 0)),
    );
    yield [...new Set(fitting.map(({ id }) => id))];
  }
}

async function fewSince(
  store: Store,
  agent: string | undefined,
  since: number,
): Promise<string[] | undefined> {
  const ids: string[] = [];
  for await (const { id } of tracesIn(store, agent, { since, until: Number.MAX_SAFE_INTEGER })) {
    if (ids.push(id) > MAX_SORTED_TRACES) return undefined;
  }
  return ids;
}

/** As many of these traces as one page holds, and at least one. `through` is the last id that was dealt with. */
async function readSome(store: Store, ids: string[]): Promise<{ traces: TraceEvent[][]; through: string }> {
  const query = store
    .selectFrom('events')
    .select(['trace_id', 'span_id', 'body'])
    .orderBy('trace_id')
    .orderBy('span_id')
    .limit(PAGE_EVENTS);
  const traces = new Map<string, TraceEvent[]>();
  let through = ids.at(-1) ?? '';
  for (let page = await query.where('trace_id', 'in', ids).execute(); ;) {
    for (const { trace_id, body } of page) {
      const trace = traces.get(trace_id) ?? [];
      traces.set(trace_id, trace);
      trace.push(eventOf(body));
    }
    const cut = page[PAGE_EVENTS - 1];
    if (!cut) return { traces: [...traces.values()], through };
    through = cut.trace_id;
    await nextTurn();
    page = await query.where('trace_id', '=', cut.trace_id).where('span_id', '>', cut.span_id).execute();
  }
}

export function eventOf(body: string): TraceEvent {
  return TraceEvent.parse(JSON.parse(body));
}

/** The traces that were under way at some time in a window, oldest first. It costs what the window holds. */
export async function* tracesIn(
  store: Store,
  agent: string | undefined,
  { since, until }: Window,
  which: 'all' | 'not-known-whole' = 'all',
): AsyncGenerator<TraceRow> {
  const fits = (row: TraceRow): boolean => (agent ?? row.agent) === row.agent && row.last_at >= since;
  const all = store.selectFrom('traces').selectAll();
  const traces = which === 'all' ? all : all.where(sql<boolean>`is_whole = 0`);
  const horizon = since - LONG_TRACE_MS;
  const long = await traces
    .where(sql<boolean>`last_at - started_at > ${sql.lit(LONG_TRACE_MS)}`)
    .where('last_at', '>=', since)
    .execute();
  yield* long.filter((row) => fits(row) && row.started_at < horizon);

  for (let after = { started_at: horizon, id: '', agent: '' }; ; await nextTurn()) {
    const page = await traces
      .where(sql<boolean>`(started_at, id) >= (${after.started_at}, ${after.id})`)
      .where(sql<boolean>`(id != ${after.id} or agent > ${after.agent})`)
      .where('started_at', '<=', until)
      .orderBy('started_at')
      .orderBy('id')
      .orderBy('agent')
      .limit(PAGE_TRACES)
      .execute();
    yield* page.filter(fits);
    const last = page[PAGE_TRACES - 1];
    if (!last) return;
    after = last;
  }
}

/** A number that rises whenever the store learns more of a trace. */
export function progressOf({ events, unfinished }: Pick<TraceRow, 'events' | 'unfinished'>): number {
  return 2 * events - unfinished;
}

export interface TraceSummary {
  id: string;
  agent: string;
  startedAt: number;
  events: number;
  sensitivity: Sensitivity;
}

/** The newest traces of those up to this class, or the ones that follow `after` in that order. */
export async function listTraces(
  store: Store,
  limit: number,
  ceiling: Sensitivity = 'restricted',
  after?: Pick<TraceSummary, 'startedAt' | 'id'>,
): Promise<TraceSummary[]> {
  const listed: TraceSummary[] = [];
  for (let last = after; ; await nextTurn()) {
    const size = Math.min(PAGE_TRACES, 2 * limit);
    const page = await store
      .selectFrom('traces')
      .select(['id', 'started_at as startedAt'])
      .where(last ? sql<boolean>`(started_at, id) < (${last.startedAt}, ${last.id})` : sql<boolean>`1 = 1`)
      .orderBy('started_at', 'desc')
      .orderBy('id', 'desc')
      .limit(size)
      .execute();
    const summaries = await summariesOf(
      store,
      page.map(({ id }) => id),
    );
    for (const { id, startedAt } of page) {
      const summary = summaries.get(id);
      // A trace has a row for each of its agents, and is listed where the first of them is.
      if (summary?.startedAt !== startedAt || rankOf(summary.sensitivity) > rankOf(ceiling)) continue;
      summaries.delete(id);
      if (listed.push(summary) === limit) return listed;
    }
    last = page[size - 1];
    if (!last) return listed;
  }
}

async function summariesOf(store: Store, ids: string[]): Promise<Map<string, TraceSummary>> {
  if (ids.length === 0) return new Map();
  const rows = await store
    .selectFrom('traces')
    .select(({ fn }) => [
      'id',
      fn.min('agent').as('agent'),
      fn.min('started_at').as('startedAt'),
      fn.sum<number>('events').as('events'),
      fn.max('sensitivity').as('rank'),
    ])
    .where('id', 'in', ids)
    .groupBy('id')
    .execute();
  return new Map(
    rows.map(({ rank, ...row }) => [
      row.id,
      { ...row, sensitivity: Sensitivity.parse(Sensitivity.options[rank]) },
    ]),
  );
}

/** A class as a number that SQL can compare. */
export function rankOf(sensitivity: Sensitivity): number {
  return Sensitivity.options.indexOf(sensitivity);
}

/** Nothing if none of these traces is stored. */
export async function highestClassOf(store: Store, ids: readonly string[]): Promise<Sensitivity | undefined> {
  const { rank } = await store
    .selectFrom('events')
    .select(({ fn }) => fn.max<number | null>('sensitivity').as('rank'))
    .where('trace_id', 'in', ids)
    .executeTakeFirstOrThrow();
  return rank === null ? undefined : Sensitivity.options[rank];
}
