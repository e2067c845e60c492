import { type Compilable, sql } from 'kysely';
import { inBatches } from '../batches.ts';
import { actKey, isDoneWrite } from '../policy/acts.ts';
import { sha256 } from '../policy/digest.ts';
import { bySeq, settled, TraceEvent } from '../policy/event.ts';
import { Sensitivity } from '../policy/policy.ts';
import { insertRows, type Store, type Writing } from './database.ts';
import type { EventRow } from './event-tables.ts';
import { withoutBuried } from './tombstones.ts';

const PAGE_EVENTS = 2000;
const AFTER_EVERY_SPAN = 'g';
const ROWS_PER_INSERT = 1000;

/**
 * Adds events. A finished one that is already stored stays as it is, so a sender can repeat but never
 * overwrite, and one that a tombstone refuses is left out. Returns the new writes that repeat an earlier one.
 */
export async function addEvents(tx: Writing, events: readonly TraceEvent[]): Promise<TraceEvent[]> {
  const rows = await withoutBuried(tx, settled(events).map(rowOf));
  const repeats: TraceEvent[] = [];
  for (const batch of inBatches(rows, ROWS_PER_INSERT)) {
    const repeating = await repeatingRows(tx, batch);
    repeats.push(...repeating.map(({ body }) => TraceEvent.parse(JSON.parse(body))));
    await insertRows(tx, batch, (some) => insertOf(tx, some));
  }
  return repeats;
}

function rowOf(event: TraceEvent): EventRow {
  const act = isDoneWrite(event) ? actKey(event) : undefined;
  return {
    trace_id: event.trace_id,
    span_id: event.span_id,
    agent: event.agent,
    started_at: event.started_at,
    unfinished: event.unfinished ? 1 : 0,
    act: act === undefined ? null : sha256(act).slice(0, 32),
    sensitivity: rankOf(event.sensitivity),
    body: JSON.stringify(event),
  };
}

/** A class as a number that SQL can compare. */
export function rankOf(sensitivity: Sensitivity): number {
  return Sensitivity.options.indexOf(sensitivity);
}

function insertOf(tx: Writing, rows: readonly EventRow[]): Compilable {
  return tx
    .insertInto('events')
    .values(rows)
    .onConflict((conflict) =>
      conflict
        .columns(['trace_id', 'span_id'])
        .doUpdateSet((eb) => ({
          unfinished: sql.lit(0),
          act: eb.ref('excluded.act'),
          body: eb.ref('excluded.body'),
        }))
        .where('events.unfinished', '=', sql.lit(1))
        .where('excluded.unfinished', '=', sql.lit(0))
        .whereRef('events.agent', '=', 'excluded.agent'),
    );
}

/** The rows that are not stored yet, and whose act another span has done. */
async function repeatingRows(tx: Writing, rows: readonly EventRow[]): Promise<EventRow[]> {
  const repeating: EventRow[] = [];
  const acts = rows.flatMap(({ act }) => act ?? []);
  if (acts.length === 0) return repeating;
  const stored = await tx
    .selectFrom('events')
    .select(['trace_id', 'span_id', 'act'])
    .where('act', 'in', acts)
    .execute();
  const spans = new Set(stored.map(({ trace_id, span_id }) => trace_id + span_id));
  const done = new Set(stored.map(({ act }) => act));
  for (const row of rows) {
    const { trace_id, span_id, act } = row;
    if (act === null || spans.has(trace_id + span_id)) continue;
    if (done.has(act)) repeating.push(row);
    done.add(act);
  }
  return repeating;
}

export interface TraceFilter {
  ids?: readonly string[] | undefined;
  agent?: string | undefined;
  /** Traces with an event that started at or after this time. */
  since?: number | undefined;
  /** Traces whose id sorts after this one, to go on where a page ended. */
  after?: string | undefined;
}

/** Each matching trace whole, in the order of its spans. Reads a page at a time, so memory stays flat. */
export async function* readTraces(
  store: Store,
  { ids, agent, since, after: afterTrace }: TraceFilter,
): AsyncGenerator<TraceEvent[]> {
  let query = store.selectFrom('events as e').select(['trace_id', 'span_id', 'body']);
  if (ids) query = query.where('trace_id', 'in', ids);
  if (agent !== undefined) query = query.where('agent', '=', agent);
  if (since !== undefined) {
    query = query.where((eb) =>
      eb.exists(
        eb
          .selectFrom('events')
          .select('span_id')
          .whereRef('trace_id', '=', 'e.trace_id')
          .where('started_at', '>=', since),
      ),
    );
  }

  let trace: TraceEvent[] = [];
  for (let last = { trace_id: afterTrace ?? '', span_id: AFTER_EVERY_SPAN }; ;) {
    const after = last;
    const page = await query
      .where((eb) => eb(eb.refTuple('trace_id', 'span_id'), '>', eb.tuple(after.trace_id, after.span_id)))
      .orderBy('trace_id')
      .orderBy('span_id')
      .limit(PAGE_EVENTS)
      .execute();
    for (const row of page) {
      if (row.trace_id !== last.trace_id && trace.length > 0) {
        yield trace.toSorted(bySeq);
        trace = [];
      }
      trace.push(TraceEvent.parse(JSON.parse(row.body)));
      last = row;
    }
    if (page.length < PAGE_EVENTS) break;
  }
  if (trace.length > 0) yield trace.toSorted(bySeq);
}

/** The events of every matching trace, as one list. */
export async function readEvents(store: Store, filter: TraceFilter): Promise<TraceEvent[]> {
  const traces: TraceEvent[][] = [];
  for await (const trace of readTraces(store, filter)) traces.push(trace);
  return traces.flat();
}

export interface TraceSummary {
  id: string;
  agent: string;
  startedAt: number;
  events: number;
  sensitivity: Sensitivity;
}

/** The newest traces, of those up to this class. */
export async function listTraces(
  store: Store,
  limit: number,
  ceiling: Sensitivity = 'restricted',
): Promise<TraceSummary[]> {
  const rows = await store
    .selectFrom('events')
    .select(({ fn }) => [
      'trace_id as id',
      fn.min('agent').as('agent'),
      fn.min('started_at').as('startedAt'),
      fn.countAll<number>().as('events'),
      fn.max('sensitivity').as('rank'),
    ])
    .groupBy('trace_id')
    .having(({ fn }) => fn.max('sensitivity'), '<=', rankOf(ceiling))
    .orderBy('startedAt', 'desc')
    .orderBy('id')
    .limit(limit)
    .execute();
  return rows.map(({ rank, ...row }) => ({
    ...row,
    sensitivity: Sensitivity.parse(Sensitivity.options[rank]),
  }));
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

/** Checks no hold and leaves no tombstone: that is for the purge, or retention, that calls it. */
export async function deleteTraces(tx: Writing, ids: readonly string[]): Promise<void> {
  for (const batch of inBatches(ids)) await tx.deleteFrom('events').where('trace_id', 'in', batch).execute();
}
