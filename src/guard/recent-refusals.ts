import { digest } from '../digest.ts';
import type { Refusal } from '../policy/event.ts';
import type { ProjectedCall } from '../policy/event-builder.ts';
import type { Trace } from './trace.ts';

/** So many like refusals are all recorded. After that, one is each time that their number doubles. */
export const REFUSALS_KEPT = 4;
const MAX_REMEMBERED = 50_000;
const FORGET_AFTER_MS = 3_600_000;

/**
 * What was refused lately, so that an agent that retries all week does not fill the store. The first refusal of each
 * job and call is always recorded. One that is left out takes no number in its trace, or takes the trace with it.
 */
export class RecentRefusals {
  /** The least recently seen comes first. */
  readonly #seen = new Map<string, { count: number; at: number }>();
  readonly #rows = new WeakMap<Trace, { key: string; count: number; spans: number }>();
  /** Held traces that have met a refusal that is on record. */
  readonly #repeats = new WeakSet<Trace>();
  #epoch: number | undefined;

  /** A run begins while calls are being refused. If its job was turned away before, it may have nothing new to tell. */
  beginRun(trace: Trace, run: ProjectedCall): void {
    if (this.#seen.size > 0 && this.#seen.has(keyOf(run))) trace.hold();
  }

  endRun(trace: Trace): void {
    if (!this.#repeats.has(trace)) trace.release();
  }

  /** Whether a trace's next span is one more in a long row of the same refusal, and needs no event. */
  isOneTooMany(trace: Trace, call: ProjectedCall, refusal: Refusal): boolean {
    const key = keyOf(call, refusal);
    const row = this.#rows.get(trace);
    const count = row?.key === key && row.spans === trace.spans ? row.count + 1 : 1;
    const isKept = isWorthRecording(count);
    this.#rows.set(trace, { key, count, spans: trace.spans + Number(isKept) });
    return !isKept;
  }

  /** Decides whether this refusal is a reason to record its trace. Each change of the halts starts the count anew. */
  note(trace: Trace, call: ProjectedCall, refusal: Refusal, epoch: number | undefined): void {
    if (epoch !== this.#epoch) this.#seen.clear();
    this.#epoch = epoch;
    const run = trace.root === call ? undefined : trace.root;
    if (run) this.#count(keyOf(run));
    if (isWorthRecording(this.#count(keyOf(call, refusal)))) trace.release();
    else if (run) this.#repeats.add(trace);
    else trace.hold();
  }

  #count(key: string): number {
    const at = performance.now();
    const before = this.#seen.get(key);
    const count = before && at - before.at < FORGET_AFTER_MS ? before.count + 1 : 1;
    this.#seen.delete(key);
    this.#seen.set(key, { count, at });
    if (this.#seen.size > MAX_REMEMBERED) this.#seen.delete(this.#seen.keys().next().value ?? key);
    return count;
  }
}

function isWorthRecording(count: number): boolean {
  return count <= REFUSALS_KEPT || Number.isInteger(Math.log2(count));
}

/** Equal for two calls whose events would name the same job and act. */
function keyOf({ job, rules, identity, args }: ProjectedCall, refusal?: Refusal): string {
  return digest([refusal ?? '', job.work_id ?? '', rules.kind, rules.name, identity ?? args.values]);
}
