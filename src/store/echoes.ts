import { inBatches } from '../batches.ts';
import { TraceEvent } from '../policy/event.ts';
import { foldEchoes } from '../policy/spans/echoes.ts';
import type { Writing } from './database.ts';

/** How long before or after a span another that tells of the same call may have begun. */
const REACH_MS = 3_600_000;
const MAX_NEIGHBOURS = 10_000;

export interface FoldedEvents {
  /** The events that were given, in the form in which they are to be added. */
  events: readonly TraceEvent[];
  /** New forms of stored events. */
  replaced: TraceEvent[];
}

/** Makes each call count once, whether its other spans come with it, are stored already or are yet to come. */
export async function withEchoesFolded(tx: Writing, events: readonly TraceEvent[]): Promise<FoldedEvents> {
  // A stage may be the link between two spans that are stored.
  const links = events.filter(({ recorder, kind, imported }) => recorder ?? (imported && kind === 'stage'));
  if (links.length === 0) return { events, replaced: [] };
  const traces = new Map(links.map(({ trace_id }) => [trace_id, new Map<string, TraceEvent>()]));
  const stored = await neighboursOf(tx, links, [...traces.keys()]);
  for (const event of [...stored, ...events]) {
    const spans = traces.get(event.trace_id);
    const earlier = spans?.get(event.span_id);
    const isEnd = earlier?.unfinished && !event.unfinished && earlier.agent === event.agent;
    if (!earlier || isEnd) spans?.set(event.span_id, event);
  }

  const changes = new Map([...traces.values()].flatMap((spans) => [...foldEchoes([...spans.values()])]));
  if (changes.size === 0) return { events, replaced: [] };
  return {
    events: events.map((event) => changes.get(event) ?? event),
    replaced: stored.flatMap((event) => changes.get(event) ?? []),
  };
}

async function neighboursOf(
  tx: Writing,
  events: readonly TraceEvent[],
  traces: string[],
): Promise<TraceEvent[]> {
  const first = events.reduce((least, { started_at }) => Math.min(least, started_at), Infinity);
  const last = events.reduce((most, { started_at }) => Math.max(most, started_at), 0);
  const neighbours: TraceEvent[] = [];
  for (const ids of inBatches(traces)) {
    const rows = await tx
      .selectFrom('events')
      .select('body')
      .where('trace_id', 'in', ids)
      // As sums, these cannot tempt the planner away from the traces' own rows.
      .where((eb) => eb(eb('started_at', '+', REACH_MS), '>=', first))
      .where((eb) => eb(eb('started_at', '-', REACH_MS), '<=', last))
      .orderBy((eb) => eb('started_at', '+', 0), 'desc')
      .limit(MAX_NEIGHBOURS)
      .execute();
    for (const { body } of rows) neighbours.push(TraceEvent.parse(JSON.parse(body)));
  }
  return neighbours;
}
