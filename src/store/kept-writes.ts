import { setImmediate as nextTurn } from 'node:timers/promises';
import { sql } from 'kysely';
import { groupBy, inBatches } from '../batches.ts';
import { actsOf, isSentWrite } from '../policy/acts.ts';
import { sha256 } from '../digest.ts';
import type { TraceEvent } from '../policy/event.ts';
import { gapsOf } from '../policy/gaps.ts';
import { withoutSeal } from '../policy/keyring.ts';
import type { Store, Writing } from './database.ts';
import type { KeptWriteRow, PurgedTraceRow } from './event-tables.ts';
import { ERASED } from './mentions.ts';
import { readTraces, type Window } from './traces.ts';
import { spanKey, type StoredWrite, withActs, writeOf } from './writes.ts';

const PAGE_ROWS = 200;

/** The writes that an open incident must account for. */
export interface OpenReview {
  incidentId: string;
  agents: readonly string[];
  since: number;
}

/** What a purge erases: a subject's pseudonyms, and the subject itself where the policy stored it as it is. */
export interface Purged {
  pseudonyms: readonly string[];
  values: readonly string[];
}

/** Sets aside the writes of stored traces that are about to be purged. */
export async function keepWrites(
  tx: Writing,
  reviews: readonly OpenReview[],
  traceIds: readonly string[],
  purged: Purged,
): Promise<void> {
  const traces: TraceEvent[][] = [];
  for await (const trace of readTraces(tx, { ids: traceIds })) traces.push(trace);
  await keepWritesOf(tx, reviews, traces, purged);
}

/**
 * Notes that these traces were purged, and sets their writes aside for open incidents, less the purged values.
 * Writes from before a window are kept too: one may be the first of a repeat, and a window can be widened.
 */
export async function keepWritesOf(
  tx: Writing,
  reviews: readonly OpenReview[],
  traces: Iterable<readonly TraceEvent[]>,
  purged: Purged,
): Promise<void> {
  const all = [...traces];
  const stored = await withActs(tx, reviews.length > 0 ? all.flat().filter(isSentWrite) : []);
  const acts = new Map(stored.map(({ event, act }) => [event, act]));
  const kept: KeptWriteRow[] = [];
  const noted: PurgedTraceRow[] = [];
  for (const trace of all) {
    const has_gap = gapsOf(trace).length > 0 ? 1 : 0;
    const job = trace.find(({ work_id }) => work_id !== undefined);
    for (const events of groupBy(trace, ({ agent }) => agent).values())
      noted.push(...noteOf(events, has_gap));
    for (const write of trace.filter(isSentWrite)) {
      const { trace_id, span_id, agent } = write;
      const act = acts.get(write) ?? actsOf(write, job)[0] ?? null;
      for (const { incidentId } of reviews.filter(({ agents }) => agents.includes(agent)))
        kept.push({
          incident_id: incidentId,
          trace_id,
          span_id,
          agent,
          act,
          has_gap,
          body: bodyWithout(purged, write),
        });
    }
  }
  for (const rows of inBatches(noted))
    await tx
      .insertInto('purged_traces')
      .values(rows)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  // A late span is set aside as it comes, so the end of a write may follow the note that it began.
  const once = new Map(kept.map((row) => [row.incident_id + spanKey(row), row]));
  for (const rows of inBatches([...once.values()])) {
    await tx
      .insertInto('kept_writes')
      .values(rows)
      .onConflict((conflict) =>
        conflict
          .columns(['incident_id', 'trace_id', 'span_id'])
          .doUpdateSet((eb) => ({ body: eb.ref('excluded.body') }))
          .where('kept_writes.body', 'like', '%"unfinished":true%')
          .whereRef('kept_writes.agent', '=', 'excluded.agent'),
      )
      .execute();
  }
}

function noteOf(events: readonly TraceEvent[], has_gap: 0 | 1): PurgedTraceRow[] {
  const times = events.map(({ started_at }) => started_at);
  return events.slice(0, 1).map(({ trace_id, agent }) => ({
    mark: traceMark(trace_id),
    agent,
    started_at: times.reduce((a, b) => Math.min(a, b)),
    last_at: times.reduce((a, b) => Math.max(a, b)),
    has_writes: events.some(isSentWrite) ? 1 : 0,
    has_gap,
  }));
}

export function traceMark(traceId: string): string {
  return sha256(traceId).slice(0, 32);
}

/** What is remembered of an agent's purged traces that were under way in a window. */
export async function* purgedTracesIn(
  store: Store,
  agent: string,
  { since, until }: Window,
): AsyncGenerator<PurgedTraceRow> {
  for (let after = { last_at: since, mark: '' }; ; await nextTurn()) {
    const page = await store
      .selectFrom('purged_traces')
      .selectAll()
      .where('agent', '=', agent)
      .where(sql<boolean>`(last_at, mark) > (${after.last_at}, ${after.mark})`)
      .orderBy('last_at')
      .orderBy('mark')
      .limit(PAGE_ROWS)
      .execute();
    yield* page.filter(({ started_at }) => started_at <= until);
    const last = page[PAGE_ROWS - 1];
    if (!last) return;
    after = last;
  }
}

export async function* readKeptWrites(
  store: Store,
  incidentId: string,
  agent: string,
): AsyncGenerator<(StoredWrite & { hasGap: boolean })[]> {
  for (let after = { trace_id: '', span_id: '' }; ; await nextTurn()) {
    const page = await store
      .selectFrom('kept_writes')
      .selectAll()
      .where('incident_id', '=', incidentId)
      .where(sql<boolean>`(trace_id, span_id) > (${after.trace_id}, ${after.span_id})`)
      .orderBy('trace_id')
      .orderBy('span_id')
      .limit(PAGE_ROWS)
      .execute();
    yield page
      .filter((row) => row.agent === agent)
      .map((row) => ({ ...writeOf(row), hasGap: row.has_gap === 1 }));
    const last = page[PAGE_ROWS - 1];
    if (!last) return;
    after = last;
  }
}

/** A write as JSON, with nothing in it that was purged. */
export function bodyWithout(
  { pseudonyms, values }: Purged,
  { args, result, ...envelope }: TraceEvent,
): string {
  const fields = JSON.stringify({ args, result }, (_key, value: unknown) => {
    const text = typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
    return text !== undefined && (pseudonyms.includes(withoutSeal(text)) || values.includes(text))
      ? ERASED
      : value;
  });
  // Elsewhere a pseudonym must keep its shape, or the event would no longer be one.
  return pseudonyms.reduce(
    (text, pseudonym) => text.replaceAll(pseudonym, `ps_000000_${sha256(pseudonym).slice(0, 24)}`),
    JSON.stringify({ ...envelope, ...JSON.parse(fields) }),
  );
}
