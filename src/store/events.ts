import { actKey, isDoneWrite } from '../policy/acts.ts';
import { sha256 } from '../policy/digest.ts';
import { bySeq, settled, TraceEvent } from '../policy/event.ts';
import type { Store, Writing } from './database.ts';
import type { EventRow } from './tables.ts';

const PAGE_EVENTS = 2000;
const AFTER_EVERY_SPAN = 'g';
const ROWS_PER_INSERT = 1000;

/**
 * Adds events. A finished one that is already stored stays as it is, so a sender can repeat but never
 * overwrite. Returns the new writes that repeat an earlier one.
 */
export async function addEvents(tx: Writing, events: readonly TraceEvent[]): Promise<TraceEvent[]> {
  const spans = settled(events);
  const repeats: TraceEvent[] = [];
  for (let from = 0; from < spans.length; from += ROWS_PER_INSERT) {
    const batch = spans.slice(from, from + ROWS_PER_INSERT);
    const rows = batch.map(rowOf);
    const repeating = await repeatingRows(tx, rows);
    repeats.push(...batch.filter((_event, index) => repeating.has(index)));
    await insert(tx, rows);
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
    body: JSON.stringify(event),
  };
}

async function insert(tx: Writing, rows: EventRow[]): Promise<void> {
  await tx
    .insertInto('events')
    .values(rows)
    .onConflict((conflict) =>
      conflict
        .columns(['trace_id', 'span_id'])
        .doUpdateSet((eb) => ({ unfinished: 0, act: eb.ref('excluded.act'), body: eb.ref('excluded.body') }))
        .where('events.unfinished', '=', 1)
        .where('excluded.unfinished', '=', 0)
        .whereRef('events.agent', '=', 'excluded.agent'),
    )
    .execute();
}

/** The indexes of the rows that are not stored yet, and whose act another span has done. */
async function repeatingRows(tx: Writing, rows: readonly EventRow[]): Promise<Set<number>> {
  const repeating = new Set<number>();
  const acts = rows.flatMap(({ act }) => act ?? []);
  if (acts.length === 0) return repeating;
  const stored = await tx
    .selectFrom('events')
    .select(['trace_id', 'span_id', 'act'])
    .where('act', 'in', acts)
    .execute();
  const spans = new Set(stored.map(({ trace_id, span_id }) => trace_id + span_id));
  const done = new Set(stored.map(({ act }) => act));
  for (const [index, { trace_id, span_id, act }] of rows.entries()) {
    if (act === null || spans.has(trace_id + span_id)) continue;
    if (done.has(act)) repeating.add(index);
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
}

/** The newest traces. */
export function listTraces(store: Store, limit: number): Promise<TraceSummary[]> {
  return store
    .selectFrom('events')
    .select(({ fn }) => [
      'trace_id as id',
      fn.min('agent').as('agent'),
      fn.min('started_at').as('startedAt'),
      fn.countAll<number>().as('events'),
    ])
    .groupBy('trace_id')
    .orderBy('startedAt', 'desc')
    .orderBy('id')
    .limit(limit)
    .execute();
}

/** Returns how many events were removed. */
export async function deleteTrace(tx: Writing, id: string): Promise<number> {
  const { numDeletedRows } = await tx
    .deleteFrom('events')
    .where('trace_id', '=', id)
    .executeTakeFirstOrThrow();
  return Number(numDeletedRows);
}
