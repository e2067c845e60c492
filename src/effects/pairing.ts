// Which write made which record.
import { groupBy } from '../batches.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { Window } from '../store/traces.ts';
import { spanKey } from '../store/writes.ts';
import { outcomeOf } from './repeats.ts';

/** One of the service's records, projected. */
export interface ServiceRecord {
  event: TraceEvent;
  /** Its receipt and its identity under each pseudonym key. */
  receipts: string[];
  identities: string[];
  /** When it was made, if it says. */
  at: number | undefined;
  /** It took no effect, or no longer has any. */
  isVoid: boolean;
  /** The service no longer lists it, since Firebreak reversed it. */
  isReversed?: boolean;
}

/** A captured write that may have taken effect. */
export interface CapturedWrite {
  event: TraceEvent;
  receipt: string | undefined;
  /** That of the record which an earlier reconciliation gave it. It keeps that, so that no effect changes its meaning. */
  pairedWith?: string | undefined;
  /**
   * `reviewed`: the incident lists it. `earlier`: a try at the same act from before the window. `other`: another
   * agent's, or from another time, which can only explain a record.
   */
  role: 'reviewed' | 'earlier' | 'other';
  /** The span of the write that it was deduplicated against. */
  sameAs?: string | undefined;
  /** It may be under way still, or its identity cannot be compared, so to lack a record says nothing of it. */
  isUndecidable?: boolean;
  /** It ended so shortly before the records were taken that they may lack its own. */
  isTooRecent?: boolean;
  /** A person or a reversal has accounted for its having no record. */
  isExcused?: boolean;
}

export function isWithin(time: number, { since, until }: Window): boolean {
  return time >= since && time <= until;
}

/**
 * Gives each write its record: by receipt, and else by identity. Deduplicated writes share one.
 * @param period What the records were asked for. Only within it does an identity alone pair anything.
 */
export function pair(
  writes: readonly CapturedWrite[],
  records: readonly ServiceRecord[],
  period: Window,
): Map<CapturedWrite, ServiceRecord> {
  const pairs = new Map<CapturedWrite, ServiceRecord>();
  const ofTries = new Map<string, ServiceRecord>();
  const triesOf = ({ event, sameAs }: CapturedWrite): string => sameAs ?? spanKey(event);
  function give(write: CapturedWrite, record: ServiceRecord | undefined): void {
    if (!record) return;
    pairs.set(write, record);
    ofTries.set(triesOf(write), record);
  }

  const byReceipt = new Map(
    records.flatMap((record) => record.receipts.map((one) => [one, record] as const)),
  );
  for (const write of writes) if (write.receipt !== undefined) give(write, byReceipt.get(write.receipt));

  const taken = new Set(pairs.values());
  for (const write of writes) {
    const record = pairs.has(write) ? undefined : byReceipt.get(write.pairedWith ?? '');
    if (!record || taken.has(record)) continue;
    give(write, record);
    taken.add(record);
  }

  const free = new FreeRecords(
    records.filter(
      (one) => !taken.has(one) && !one.isVoid && (one.at === undefined || isWithin(one.at, period)),
    ),
  );
  const left = writes
    .filter(
      (write) =>
        !pairs.has(write) && (isWithin(write.event.started_at, period) || isLateAndUnfinished(write, period)),
    )
    .toSorted((a, b) => a.event.started_at - b.event.started_at);
  // A write that succeeded has the best claim, and one whose twin has a record already has the least.
  for (const outcome of ['ok', 'unknown'])
    for (const write of left)
      if (outcomeOf(write.event) === outcome && !ofTries.has(triesOf(write))) give(write, free.take(write));
  for (const write of left) {
    if (pairs.has(write)) continue;
    const mayHaveItsOwn = outcomeOf(write.event) === 'unknown';
    give(write, (mayHaveItsOwn ? free.take(write) : undefined) ?? ofTries.get(triesOf(write)));
  }
  return pairs;
}

/** A service that ignores the period lists what is being written this moment, and such a write has no receipt yet. */
function isLateAndUnfinished({ event }: CapturedWrite, { until }: Window): boolean {
  return event.unfinished === true && event.started_at > until;
}

/** The records that no write has yet, by identity and oldest first. */
class FreeRecords {
  readonly #stacks = new Map<string, { named: ServiceRecord[]; nameless: ServiceRecord[] }>();

  constructor(records: readonly ServiceRecord[]) {
    const newestFirst = records.toSorted((a, b) => (b.at ?? 0) - (a.at ?? 0) || byId(b, a));
    for (const group of groupBy(newestFirst, ({ identities }) => identities[0]).values()) {
      const stacks = {
        named: group.filter(({ receipts }) => receipts.length > 0),
        nameless: group.filter(({ receipts }) => receipts.length === 0),
      };
      for (const identity of group[0]?.identities ?? []) this.#stacks.set(identity, stacks);
    }
  }

  /** A write that has a receipt cannot have made a record that has another. */
  take({ event, receipt }: CapturedWrite): ServiceRecord | undefined {
    const stacks = this.#stacks.get(event.identity ?? '') ?? this.#stacks.get(event.second_identity ?? '');
    return stacks?.nameless.pop() ?? (receipt === undefined ? stacks?.named.pop() : undefined);
  }
}

/** So that the order of a listing changes no pair. */
function byId(a: ServiceRecord, b: ServiceRecord): number {
  return a.event.trace_id < b.event.trace_id ? -1 : 1;
}
