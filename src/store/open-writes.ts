import { inBatches } from '../batches.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { Store, Writing } from './database.ts';
import type { OpenWriteRow } from './event-tables.ts';
import { spanKey, type StoredWrite, writeOf } from './writes.ts';

const MAX_AWAITED = 500;

/** Notes that these writes have yet to end. Gives the spans, of their traces, whose end was given up on. */
export async function awaitEnds(
  tx: Writing,
  writes: readonly TraceEvent[],
  source: OpenWriteRow['source'],
): Promise<Set<string>> {
  const abandoned = new Set<string>();
  for (const batch of inBatches(writes)) {
    const awaited_since = Date.now();
    await tx
      .insertInto('open_writes')
      .values(
        batch.map(({ trace_id, span_id, agent }) => ({ trace_id, span_id, agent, source, awaited_since })),
      )
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const rows = await tx
      .selectFrom('open_writes')
      .selectAll()
      .where(
        'trace_id',
        'in',
        batch.map(({ trace_id }) => trace_id),
      )
      .execute();
    for (const row of rows) if (row.awaited_since === null) abandoned.add(spanKey(row));
  }
  return abandoned;
}

export async function forgetOpenWrite(tx: Writing, { trace_id, span_id }: TraceEvent): Promise<void> {
  await tx
    .deleteFrom('open_writes')
    .where('trace_id', '=', trace_id)
    .where('span_id', '=', span_id)
    .execute();
}

/** The writes whose end has been awaited longest. */
export function readAwaited(store: Store): Promise<OpenWriteRow[]> {
  return store
    .selectFrom('open_writes')
    .selectAll()
    .where('awaited_since', '>', 0)
    .orderBy('awaited_since')
    .limit(MAX_AWAITED)
    .execute();
}

/** Stops waiting for a write's end. Gives the write, unless it has ended or another server came first. */
export async function abandon(
  tx: Writing,
  { trace_id, span_id }: OpenWriteRow,
): Promise<StoredWrite | undefined> {
  const { numUpdatedRows } = await tx
    .updateTable('open_writes')
    .set({ awaited_since: null })
    .where('trace_id', '=', trace_id)
    .where('span_id', '=', span_id)
    .where('awaited_since', 'is not', null)
    .executeTakeFirstOrThrow();
  const row = await tx
    .selectFrom('events')
    .select(['act', 'body', 'unfinished'])
    .where('trace_id', '=', trace_id)
    .where('span_id', '=', span_id)
    .executeTakeFirst();
  return numUpdatedRows > 0 && row?.unfinished ? writeOf(row) : undefined;
}
