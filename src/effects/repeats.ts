import { mayHaveLanded } from '../policy/acts.ts';
import { mapText } from '../data.ts';
import type { TraceEvent } from '../policy/event.ts';
import { type Keyring, REFERENCE, withoutSeal } from '../policy/keyring.ts';
import { declared } from '../names.ts';
import type { Policy } from '../policy/policy.ts';

/** How sure it is that a write did again what an earlier one had done. */
export type Certainty = 'certain' | 'possible';
export const CERTAINTIES: readonly Certainty[] = ['certain', 'possible'];

/** `deduplicated`: it was sent again, and took effect once. */
export type Repeat = Certainty | 'deduplicated';

export interface Judged {
  repeat: Repeat;
  /** The earlier write that decided it. */
  of: TraceEvent;
}

/** What a repeat is judged by, besides the writes. */
export interface RepeatRules {
  tools: Policy['tools'];
  keyring: Pick<Keyring, 'reveal'>;
}

/** `unknown`: it was sent, and may have taken effect. */
export type WriteOutcome = 'ok' | 'unknown' | 'failed';

export function outcomeOf(write: TraceEvent): WriteOutcome {
  if (write.code === 'ok') return 'ok';
  return mayHaveLanded(write) ? 'unknown' : 'failed';
}

/** Whether a write did, or may have done, its act again. This is what `--repeats` selects. */
export function isRepeated(repeat: Repeat | null | undefined): repeat is Certainty {
  return repeat === 'certain' || repeat === 'possible';
}

/** The order in which writes were sent. It is total, so no verdict depends on the order in which they came. */
function bySending(a: TraceEvent, b: TraceEvent): number {
  const [first, second] = [a.trace_id + a.span_id, b.trace_id + b.span_id];
  const inTrace = a.trace_id === b.trace_id ? a.seq - b.seq : 0;
  return a.started_at - b.started_at || inTrace || (first < second ? -1 : Number(first > second));
}

/**
 * The one place that decides what a repeat is. It takes the writes of one act, in any order, and yields each in
 * the order of their sending, with its verdict. The first has none, and nor has one that was turned down.
 */
export function* judgeAct(
  writes: readonly TraceEvent[],
  { tools, keyring }: RepeatRules,
): Generator<[write: TraceEvent, verdict: Judged | undefined]> {
  const byReceipt = new Map<string, TraceEvent>();
  const byKey = new Map<string, { first: TraceEvent; hasReceipt: boolean }>();
  let first: TraceEvent | undefined;
  let firstDone: TraceEvent | undefined;

  for (const write of writes.toSorted(bySending)) {
    const outcome = outcomeOf(write);
    if (outcome === 'failed') {
      yield [write, undefined];
      continue;
    }
    const receipt = outcome === 'ok' ? receiptOf(write, keyring) : undefined;
    const keys = declared(tools, write.name)?.honoursKey ? keysOf(write) : [];
    const keyed = keys.map((key) => byKey.get(key)).find(Boolean);
    const sameReceipt = receipt === undefined ? undefined : byReceipt.get(receipt);
    // Two receipts for one key show that the service did not keep its promise, as when the key had expired.
    const sameKey = receipt !== undefined && keyed?.hasReceipt ? undefined : keyed?.first;
    const same = sameReceipt ?? sameKey;

    if (same) yield [write, { repeat: 'deduplicated', of: same }];
    else if (firstDone && outcome === 'ok') yield [write, { repeat: 'certain', of: firstDone }];
    else yield [write, first && { repeat: 'possible', of: first }];

    first ??= write;
    if (outcome === 'ok') firstDone ??= write;
    if (receipt !== undefined && !sameReceipt) byReceipt.set(receipt, write);
    const carrier = keyed ?? { first: write, hasReceipt: false };
    carrier.hasReceipt ||= receipt !== undefined;
    for (const key of keys) byKey.set(key, carrier);
  }
}

/**
 * What stands for a write's idempotency key. A guard derives that from the agent, the tool, the identity and the
 * job, and one act has the first three in common. Nothing is known of the keys of an imported write.
 */
function keysOf({ imported, work_id, second_work_id }: TraceEvent): string[] {
  return imported ? [] : [work_id, second_work_id].filter((id) => id !== undefined);
}

/** The references that the service answered with. One that only echoes an argument says nothing of what was made. */
function receiptOf({ args, result }: TraceEvent, keyring: RepeatRules['keyring']): string | undefined {
  const sent = new Set<string>();
  mapText(args, (text) => void sent.add(withoutSeal(text)));
  const references: string[] = [];
  mapText(result, (text, path) => {
    // Compared by value, since another pseudonym key gives the same value another reference.
    if (REFERENCE.test(text) && !sent.has(withoutSeal(text)))
      references.push(JSON.stringify([path, keyring.reveal(text) ?? text]));
  });
  return references.length > 0 ? references.toSorted().join() : undefined;
}
