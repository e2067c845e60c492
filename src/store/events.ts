import { type Compilable, sql } from 'kysely';
import { groupBy, inBatches } from '../batches.ts';
import { actsOf, isDoneWrite, isSentWrite } from '../policy/acts.ts';
import { settled, type TraceEvent } from '../policy/event.ts';
import { insertRows } from './connection.ts';
import type { Writing } from './database.ts';
import type { EventRow, TraceRow } from './event-tables.ts';
import { beginTrace, type TraceGrowth, growTrace } from './trace-growth.ts';
import { rankOf } from './traces.ts';
import { type ActColumns, joinActs, spanKey, type StoredWrite, writeOf } from './writes.ts';

const ROWS_PER_INSERT = 1000;
const NO_ACT: ActColumns = { act: null, other_act: null };

/** A span that has joined an act, left one, or ended. Only a write with an identity has an act. */
export interface WriteChange {
  before: StoredWrite | undefined;
  after: StoredWrite;
}

/**
 * Adds events. A finished one that is already stored stays as it is, so a sender can repeat but never
 * overwrite. It checks no tombstone: what comes from outside goes through `withoutPurged` first.
 */
export async function addEvents(tx: Writing, events: readonly TraceEvent[]): Promise<WriteChange[]> {
  const changes: WriteChange[] = [];
  for (const batch of inBatches(settled(events), ROWS_PER_INSERT))
    changes.push(...(await addBatch(tx, batch)));
  return changes;
}

async function addBatch(tx: Writing, batch: readonly TraceEvent[]): Promise<WriteChange[]> {
  const traces = groupBy(batch, ({ trace_id }) => trace_id);
  const rows = await tx
    .selectFrom('traces')
    .selectAll()
    .where('id', 'in', [...traces.keys()])
    .execute();
  const known = groupBy(rows, ({ id }) => id);
  const growths: TraceGrowth[] = [];
  for (const [id, events] of traces) {
    const before = known.get(id);
    growths.push(before ? await growTrace(tx, id, before, events) : beginTrace(events));
  }

  const acts = await joinActs(
    tx,
    growths.flatMap(({ changed, job }) =>
      changed.filter(isSentWrite).map((event) => ({ event, acts: actsOf(event, job) })),
    ),
  );
  const [added, replaced]: [EventRow[], EventRow[]] = [[], []];
  const changes: WriteChange[] = [];
  for (const { changed, stored } of growths) {
    for (const event of changed) {
      const columns = acts.get(event) ?? NO_ACT;
      const was = stored?.get(spanKey(event));
      (was ? replaced : added).push(rowOf(event, columns));
      if (columns.act ?? was?.act)
        changes.push({ before: was?.act ? writeOf(was) : undefined, after: { event, act: columns.act } });
    }
  }
  if (added.length > 0) await insertRows(tx, added, (some) => tx.insertInto('events').values(some));
  for (const some of inBatches(replaced)) await insertRows(tx, some, (part) => upsertEvents(tx, part));
  for (const some of inBatches(growths.flatMap((growth) => growth.rows)))
    await insertRows(tx, some, (part) => tx.insertInto('traces').values(part));
  return changes;
}

/** What `addEvents` stores of traces that are new, where no key was ever rotated. Nothing if these were made in a rotation. */
export function rowsOfNewTraces(
  batch: readonly TraceEvent[],
): { events: EventRow[]; traces: TraceRow[] } | undefined {
  const [events, traces]: [EventRow[], TraceRow[]] = [[], []];
  for (const spans of groupBy(settled(batch), ({ trace_id }) => trace_id).values()) {
    const { changed, rows, job } = beginTrace(spans);
    traces.push(...rows);
    for (const event of changed) {
      const [act, other] = isSentWrite(event) ? actsOf(event, job) : [];
      if (other) return undefined;
      events.push(rowOf(event, act ? { act, other_act: null } : NO_ACT));
    }
  }
  return { events, traces };
}

function rowOf(event: TraceEvent, { act, other_act }: ActColumns): EventRow {
  return {
    trace_id: event.trace_id,
    span_id: event.span_id,
    agent: event.agent,
    started_at: event.started_at,
    unfinished: event.unfinished ? 1 : 0,
    is_write: isSentWrite(event) ? 1 : 0,
    // A source that keeps no times has no durations either, and its dates are made up on import.
    done_tool: isDoneWrite(event) && event.duration_ms !== undefined ? event.name : null,
    act,
    other_act,
    sensitivity: rankOf(event.sensitivity),
    body: JSON.stringify(event),
  };
}

function upsertEvents(tx: Writing, rows: readonly EventRow[]): Compilable {
  return tx
    .insertInto('events')
    .values(rows)
    .onConflict((conflict) =>
      conflict.columns(['trace_id', 'span_id']).doUpdateSet((eb) => ({
        agent: eb.ref('excluded.agent'),
        started_at: eb.ref('excluded.started_at'),
        unfinished: eb.ref('excluded.unfinished'),
        is_write: eb.ref('excluded.is_write'),
        done_tool: eb.ref('excluded.done_tool'),
        act: eb.ref('excluded.act'),
        other_act: eb.ref('excluded.other_act'),
        sensitivity: eb.ref('excluded.sensitivity'),
        body: eb.ref('excluded.body'),
      })),
    );
}

/**
 * Checks no hold and leaves no tombstone: that is for the purge, or retention, that calls it.
 * @param agent Only this agent's spans of them.
 */
export async function deleteTraces(tx: Writing, ids: readonly string[], agent?: string): Promise<void> {
  const isMeant = agent === undefined ? sql<boolean>`1 = 1` : sql<boolean>`agent = ${agent}`;
  for (const batch of inBatches(ids)) {
    await tx.deleteFrom('events').where('trace_id', 'in', batch).where(isMeant).execute();
    await tx.deleteFrom('open_writes').where('trace_id', 'in', batch).where(isMeant).execute();
    await tx.deleteFrom('traces').where('id', 'in', batch).where(isMeant).execute();
    if (agent === undefined) continue;
    const forgotten = { is_whole: 0, work_id: null, second_work_id: null } as const;
    await tx.updateTable('traces').set(forgotten).where('id', 'in', batch).execute();
  }
}
