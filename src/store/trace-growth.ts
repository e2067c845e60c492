// What a batch of events makes of a trace's summary.
import { isSentWrite, type JobIds } from '../policy/acts.ts';
import type { TraceEvent } from '../policy/event.ts';
import { gapsOf } from '../policy/gaps.ts';
import { foldEchoes } from '../policy/spans/echoes.ts';
import type { Writing } from './database.ts';
import { withEchoesFolded } from './echoes.ts';
import type { EventRow, TraceRow } from './event-tables.ts';
import { eventOf, rankOf } from './traces.ts';
import { spanKey } from './writes.ts';

/** A trace is read back when it ends, to see whether it is whole. A longer one is left for a reader to check. */
const MAX_CHECKED_EVENTS = 1000;

type StoredSpan = Pick<EventRow, 'agent' | 'act' | 'unfinished' | 'body'>;

export interface TraceGrowth {
  /** The rows to insert for the trace, with the batch counted in. Those that they stand for are deleted. */
  rows: TraceRow[];
  /** The events to store: new ones, ends of spans that had begun, and new forms of stored ones. */
  changed: TraceEvent[];
  /** What they take the place of. */
  stored: ReadonlyMap<string, StoredSpan> | undefined;
  job: JobIds | undefined;
}

/** Most traces of an import come whole, and cost no query. */
export function beginTrace(spans: TraceEvent[]): TraceGrowth {
  const folded = foldEchoes(spans);
  const events = folded.size > 0 ? spans.map((span) => folded.get(span) ?? span) : spans;
  const job = jobOf(events);
  const rows = summarize([], events, undefined, job, gapsOf(events).length === 0);
  return { rows, changed: events, stored: undefined, job };
}

/** A span that is stored and finished stays as it is, unless another span now tells of the same call. */
export async function growTrace(
  tx: Writing,
  id: string,
  before: TraceRow[],
  arrived: readonly TraceEvent[],
): Promise<TraceGrowth> {
  const { events, replaced: reformed } = await withEchoesFolded(tx, arrived);
  const spans = tx
    .selectFrom('events')
    .select(['trace_id', 'span_id', 'agent', 'act', 'unfinished', 'body'])
    .where('trace_id', '=', id);
  const sent = await spans
    .where(
      'span_id',
      'in',
      events.map(({ span_id }) => span_id),
    )
    .execute();
  const stored = new Map(sent.map((span) => [spanKey(span), span]));
  const fresh = events.filter((event) => {
    const was = stored.get(spanKey(event));
    return !was || (was.unfinished === 1 && !event.unfinished && was.agent === event.agent);
  });
  const changed = [...fresh, ...reformed];
  if (changed.length === 0) return { rows: [], changed, stored, job: undefined };

  const named = before.find(({ work_id }) => work_id !== null);
  const job = named
    ? { work_id: named.work_id ?? undefined, second_work_id: named.second_work_id ?? undefined }
    : jobOf(changed);
  const isNewlyNamed = job !== undefined && !named;
  const hasEnded = fresh.some(endsTrace) && before.every((row) => row.events <= MAX_CHECKED_EVENTS);
  const isReread = hasEnded || isNewlyNamed || reformed.length > 0;
  if (isReread) for (const span of await spans.execute()) stored.set(spanKey(span), span);
  const keys = new Set(changed.map(spanKey));
  const others = isReread
    ? [...stored].flatMap(([key, { body }]) => (keys.has(key) ? [] : [eventOf(body)]))
    : [];
  const whole = [...others, ...changed];
  const isClaimedWhole = before.some((row) => row.is_whole === 1);
  const rows = isReread
    ? summarize([], whole, undefined, job, gapsOf(whole).length === 0)
    : summarize(before, fresh, stored, job, false);

  // Another agent's counts are not ours to write: on PostgreSQL, its events may be arriving at this moment.
  const agents = [
    ...new Set(changed.flatMap((event) => [event.agent, stored.get(spanKey(event))?.agent ?? event.agent])),
  ];
  await tx.deleteFrom('traces').where('id', '=', id).where('agent', 'in', agents).execute();
  if (isClaimedWhole && rows.some((row) => row.is_whole === 0))
    await tx.updateTable('traces').set({ is_whole: 0 }).where('id', '=', id).execute();
  // Writes that came before their trace named its job are of another act now.
  if (isNewlyNamed) changed.push(...others.filter(isSentWrite));
  return { rows: rows.filter(({ agent }) => agents.includes(agent)), changed, stored, job };
}

function jobOf(events: readonly TraceEvent[]): JobIds | undefined {
  return events.find(({ work_id }) => work_id !== undefined);
}

function endsTrace({ kind, parent_id, unfinished }: TraceEvent): boolean {
  return !unfinished && (kind === 'run' || parent_id === undefined);
}

function summarize(
  before: TraceRow[],
  fresh: readonly TraceEvent[],
  stored: TraceGrowth['stored'],
  job: JobIds | undefined,
  isWhole: boolean,
): TraceRow[] {
  const rows = [...before];
  for (const event of fresh) {
    const { trace_id: id, agent, started_at } = event;
    let row = rows.find((candidate) => candidate.agent === agent);
    if (!row) {
      row = {
        id,
        agent,
        started_at,
        last_at: started_at,
        events: 0,
        unfinished: 0,
        sensitivity: 0,
        work_id: null,
        second_work_id: null,
        is_whole: 0,
      };
      rows.push(row);
    }
    if (stored?.has(spanKey(event))) row.unfinished--;
    else row.events++;
    if (event.unfinished) row.unfinished++;
    row.started_at = Math.min(row.started_at, started_at);
    row.last_at = Math.max(row.last_at, started_at);
    row.sensitivity = Math.max(row.sensitivity, rankOf(event.sensitivity));
  }
  for (const row of rows) {
    row.work_id = job?.work_id ?? null;
    row.second_work_id = job?.second_work_id ?? null;
    row.is_whole = isWhole ? 1 : 0;
  }
  return rows;
}
