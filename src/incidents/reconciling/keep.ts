// Stores what a reconciliation found. Readers see all of it or none, and no other write waits long meanwhile.
import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { inBatches } from '../../batches.ts';
import type { Settlement } from '../../effects/matching.ts';
import type { TraceEvent } from '../../policy/event.ts';
import type { Keyring } from '../../policy/keyring.ts';
import { write, type Writing } from '../../store/database.ts';
import { bodyWithout } from '../../store/kept-writes.ts';
import {
  addFindings,
  deleteEarlierFindings,
  putReconciliation,
  readReconciliations,
} from '../../store/reconciliations.ts';
import type { FindingRow, ReconciliationRow } from '../../store/review-tables.ts';
import { findTombstoned, hasTombstones } from '../../store/tombstones.ts';
import { spanKey } from '../../store/writes.ts';
import { readIncident } from '../incident.ts';
import { recheckReviews } from '../review.ts';
import type { Services } from '../services.ts';

type Reconciliation = Omit<ReconciliationRow, 'take' | 'digest'>;

/** @param knownRepeats The spans that capture alone takes for repeats. */
export async function keepFindings(
  services: Services,
  reconciliation: Reconciliation,
  found: readonly Settlement[],
  knownRepeats: ReadonlySet<string>,
): Promise<void> {
  const { store, keyring, bus } = services;
  const { incident_id, tool } = reconciliation;
  const current = async (from = store): Promise<ReconciliationRow | undefined> =>
    (await readReconciliations(from, incident_id)).find((row) => row.tool === tool);
  const before = await current();
  // In the order of the table's key, so that each write touches few of its pages.
  const settlements = found
    .map((one) => ({ ...one, span: spanKey(one.write), record: addsNothing(one) ? undefined : one.record }))
    .toSorted((a, b) => (a.span < b.span ? -1 : 1));
  const digest = digestOf(settlements);
  const take = before?.digest === digest ? before.take : Math.max(Date.now(), (before?.take ?? 0) + 1);

  for (const some of take === before?.take ? [] : inBatches(settlements)) {
    await write(store, async (tx) => {
      const bodyOf = await withoutPurged(tx, keyring, some, reconciliation.since);
      const rowOf = (one: Settlement): FindingRow => ({
        incident_id,
        tool,
        take,
        span: spanKey(one.write),
        agent: one.write.agent,
        finding: one.finding,
        repeat: one.verdict?.repeat ?? null,
        first: one.verdict ? spanKey(one.verdict.of) : null,
        is_new_repeat: one.verdict?.repeat === 'certain' && !knownRepeats.has(spanKey(one.write)) ? 1 : 0,
        body: bodyOf(one),
      });
      await addFindings(tx, some.map(rowOf));
    });
    await nextTurn();
  }

  await write(store, async (tx) => {
    const now = await current(tx);
    // Another reconciliation has ended meanwhile, from a later listing.
    if (now && (now.take > take || now.read_at > reconciliation.read_at)) return;
    await putReconciliation(tx, { ...reconciliation, take, digest });
    const incident = await readIncident(tx, incident_id);
    const coversMore = !now || now.since > reconciliation.since || now.until < (incident.windowEnd ?? 0);
    if (coversMore || now.take !== take || now.problems !== reconciliation.problems)
      await recheckReviews(tx, services, incident);
  });
  bus.emit('decided', incident_id);
  // The take before this one stays, since a review may be in the middle of it.
  if (before && before.take !== take) await deleteEarlierFindings(store, before);
}

/** The record of a write that succeeded is not stored if the write has all its fields. */
function addsNothing({ write: event, finding, record }: Settlement): boolean {
  if (!record || finding !== 'found' || event.code !== 'ok' || event.identity === undefined) return false;
  return (['args', 'result'] as const).every((side) =>
    Object.keys(record.event[side]).every((key) => key in event[side]),
  );
}

function digestOf(settlements: readonly Settlement[]): string {
  const hash = createHash('sha256');
  for (const one of settlements) hash.update(lineOf(one));
  return hash.digest('hex');
}

function lineOf({ write: event, finding, verdict, record }: Settlement): string {
  const { args, result } = record?.event ?? {};
  return JSON.stringify([
    spanKey(event),
    finding,
    verdict?.repeat,
    verdict && spanKey(verdict.of),
    args,
    result,
  ]);
}

/** Gives each record as it may be stored. A subject that was purged must not come back from the service. */
async function withoutPurged(
  tx: Writing,
  keyring: Keyring,
  settlements: readonly Settlement[],
  since: number,
): Promise<(settlement: Settlement) => string | null> {
  // Dated as its write is, so that a purge of that time finds it.
  const eventOf = ({ write: { agent, started_at }, record }: Settlement): TraceEvent | undefined =>
    record && { ...record.event, agent, started_at };
  const spans = ((await hasTombstones(tx)) ? settlements : []).flatMap((one) => {
    const event = eventOf(one);
    if (!event) return [];
    const span = { ...event, body: JSON.stringify(event) };
    // With no time of its own, it may be from any part of the window.
    return one.finding === 'unseen' && one.record?.at === undefined
      ? [span, { ...span, started_at: since }]
      : [span];
  });
  const purged = await findTombstoned(tx, spans, keyring);
  return (one) => {
    const event = eventOf(one);
    if (!event) return null;
    return purged.traceIds.has(event.trace_id) ? bodyWithout(purged, event) : JSON.stringify(event);
  };
}
