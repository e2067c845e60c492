import { bySeq, TraceEvent } from '../policy/event.ts';
import type { Store, Writing } from './database.ts';

const PAGE_EVENTS = 2000;

/** Adds events. One that is already stored stays as it is, so a sender can repeat but never overwrite. */
export async function addEvents(tx: Writing, events: readonly TraceEvent[]): Promise<void> {
  if (events.length === 0) return;
  const rows = events.map((event) => {
    const { trace_id, span_id, agent, started_at } = event;
    return { trace_id, span_id, agent, started_at, body: JSON.stringify(event) };
  });
  await tx
    .insertInto('events')
    .values(rows)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export interface TraceFilter {
  ids?: readonly string[] | undefined;
  agent?: string | undefined;
  /** Traces with an event that started at or after this time. */
  since?: number | undefined;
}

/** Each matching trace whole, in the order of its spans. Reads a page at a time, so memory stays flat. */
export async function* readTraces(
  store: Store,
  { ids, agent, since }: TraceFilter,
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
  for (let last = { trace_id: '', span_id: '' }; ;) {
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
