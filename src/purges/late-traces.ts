import { groupBy, inBatches } from '../batches.ts';
import { bySeq, settled, type TraceEvent } from '../policy/event.ts';
import { audit } from '../store/audit.ts';
import type { Writing } from '../store/database.ts';
import { deleteTraces } from '../store/events.ts';
import { keepWritesOf } from '../store/kept-writes.ts';
import { tombstoneTraces, findTombstoned, hasTombstones } from '../store/tombstones.ts';
import { highestClassOf, readEvents } from '../store/traces.ts';
import type { PurgeServices } from './context.ts';
import { heldAmong, readHolds } from './holds.ts';

const ACTOR = 'tombstone';

/** Refuses each late trace of a purged subject: these spans, the ones that came before, and the ones to come. */
export async function withoutPurged(
  tx: Writing,
  context: PurgeServices,
  events: readonly TraceEvent[],
): Promise<TraceEvent[]> {
  if (!(await hasTombstones(tx))) return [...events];
  const { keyring } = context;
  const spans = events.map((event) => ({ ...event, body: JSON.stringify(event) }));
  const { traceIds, ...subjects } = await findTombstoned(tx, spans, keyring);
  if (traceIds.size === 0) return [...events];

  const refused = events.filter(({ trace_id }) => traceIds.has(trace_id));
  const [reviews, holds] = [await context.openReviews(tx), await readHolds(tx, keyring)];
  // Each sender is dealt with alone, so that no agent can have another's spans refused or deleted.
  for (const [agent, sent] of groupBy(refused, (event) => event.agent)) {
    const late = groupBy(sent, ({ trace_id }) => trace_id);
    for (const ids of inBatches([...late.keys()])) {
      const held = await heldAmong(tx, keyring, holds, ids);
      const earlier = (await readEvents(tx, { ids, agent })).filter(({ trace_id }) => !held.has(trace_id));
      const stored = groupBy(earlier, ({ trace_id }) => trace_id);
      const traces = ids.map((id) =>
        settled([...(stored.get(id) ?? []), ...(late.get(id) ?? [])]).toSorted(bySeq),
      );
      await keepWritesOf(tx, reviews, traces, subjects);
      await tombstoneTraces(tx, ids, agent);
      await deleteEarlier(tx, [...stored.keys()], agent);
    }
  }
  return events.filter(({ trace_id }) => !traceIds.has(trace_id));
}

async function deleteEarlier(tx: Writing, traceIds: string[], agent: string): Promise<void> {
  if (traceIds.length === 0) return;
  await audit(tx, { actor: ACTOR, action: 'traces.delete', object: await highestClassOf(tx, traceIds) });
  await deleteTraces(tx, traceIds, agent);
}
