// The copies of traces that incidents keep: evidence bundles, the writes that await review, and services' records.
import type { NotNull } from 'kysely';
import { inBatches } from '../batches.ts';
import { TraceEvent } from '../policy/event.ts';
import type { PurgedValues } from './cases.ts';
import type { Store, Writing } from './database.ts';
import type { KeptWriteRow } from './event-tables.ts';
import { bodyWithout } from './kept-writes.ts';
import type { FindingRow } from './review-tables.ts';
import { holding, holdsAny, mayHold, type Subjects } from './subjects.ts';
import type { TraceScope } from './trace-scope.ts';

const NEEDLES_PER_QUERY = 100;

/** The incidents whose evidence holds one of these traces or subjects. With none of either, all that have any. */
export async function incidentsWithEvidence(store: Store, purged: Required<PurgedValues>): Promise<string[]> {
  const { traceIds, pseudonyms, values } = purged;
  const bundles = store.selectFrom('evidence').select('incident_id');
  const needles = [...traceIds, ...pseudonyms];
  const queries =
    needles.length + values.length > 0
      ? inBatches(needles, NEEDLES_PER_QUERY).map((batch) => bundles.where(holdsAny('bundle', batch)))
      : [bundles];
  const ids = new Set<string>();
  for (const query of queries) for (const row of await query.distinct().execute()) ids.add(row.incident_id);
  if (values.length === 0) return [...ids];

  const plain = { pseudonyms: [], values };
  const holds = holding(plain);
  const suspects = bundles.where(mayHold('bundle', plain));
  for (const { incident_id } of await suspects.distinct().execute()) {
    const rows = ids.has(incident_id)
      ? []
      : await suspects.select('bundle').where('incident_id', '=', incident_id).execute();
    if (rows.some(({ bundle }) => holds(bundle))) ids.add(incident_id);
  }
  return [...ids];
}

/** A write that an incident keeps outside any trace: one that a purge set aside, or a service's record of one. */
export type KeptWrite = KeptWriteRow | (FindingRow & { body: string });

/** The kept writes in a scope that still hold its subject. */
export async function keptWritesIn(
  store: Store,
  { subjects, agent, since, until }: TraceScope,
): Promise<KeptWrite[]> {
  if (!subjects) return [];
  const holds = holding(subjects);
  const rows: KeptWrite[] = [
    ...(await store.selectFrom('kept_writes').selectAll().where(mayHold('body', subjects)).execute()),
    ...(await store
      .selectFrom('findings')
      .selectAll()
      .where('body', 'is not', null)
      .where(mayHold('body', subjects))
      .$narrowType<{ body: NotNull }>()
      .execute()),
  ];
  return rows.filter((row) => {
    const { started_at } = writeIn(row);
    return (
      holds(row.body) && (agent ?? row.agent) === row.agent && started_at >= since && started_at <= until
    );
  });
}

export async function eraseFromKeptWrites(
  tx: Writing,
  rows: readonly KeptWrite[],
  subjects: Subjects,
): Promise<void> {
  for (const row of rows) await rewriteKept(tx, row, bodyWithout(subjects, writeIn(row)));
}

export async function rewriteKept(tx: Writing, row: KeptWriteRow | FindingRow, body: string): Promise<void> {
  if ('take' in row) {
    const { incident_id, tool, take, span } = row;
    await tx
      .updateTable('findings')
      .set({ body })
      .where((eb) => eb.and({ incident_id, tool, take, span }))
      .execute();
  } else {
    const { incident_id, trace_id, span_id } = row;
    await tx
      .updateTable('kept_writes')
      .set({ body })
      .where((eb) => eb.and({ incident_id, trace_id, span_id }))
      .execute();
  }
}

/** For a backup. The store's own copy of the evidence is the one that is held, and the one that lapses. */
export async function deleteCopies(tx: Writing, purged: Required<PurgedValues>): Promise<void> {
  const needles = [...purged.traceIds, ...purged.pseudonyms];
  if (needles.length === 0) return;
  for (const id of await incidentsWithEvidence(tx, purged))
    await tx.deleteFrom('evidence').where('incident_id', '=', id).execute();
  for (const batch of inBatches(needles, NEEDLES_PER_QUERY))
    await tx.deleteFrom('kept_writes').where(holdsAny('body', batch)).execute();
}

function writeIn({ body }: KeptWrite): TraceEvent {
  return TraceEvent.parse(JSON.parse(body));
}
