import { isSentWrite } from '../policy/acts.ts';
import type { TraceEvent } from '../policy/event.ts';
import { type StoredWrite, withActs } from '../store/writes.ts';
import { type Certainty, isRepeated, outcomeOf } from './repeats.ts';
import { type Sources, StoredRepeats } from './stored-repeats.ts';

const WRITES_PER_READ = 50;

/** An act that was, or may have been, done more than once. */
export interface RepeatedWrite {
  tool: string;
  /** `certain` if any of its repeats is. */
  repeat: Certainty;
  /** The first write, and its repeats in the traces that were examined. */
  count: number;
  traces: string[];
}

export interface RepeatFindings {
  repeatedWrites: RepeatedWrite[];
  /** Writes that were sent again and took effect once. */
  deduplicatedWrites: number;
  /** Writes with no identity: their tool is undeclared, or an identity field was missing. */
  uncheckedWrites: number;
}

/** Finds the repeats among traces as they pass by on their way to another reader. */
export class RepeatFinder {
  readonly #sources: Sources;
  readonly #repeats: StoredRepeats;
  /** Set where writes are grouped by identity alone, which no index does. */
  readonly #byIdentity: Map<string, TraceEvent[]> | undefined;
  readonly #acts = new Map<string | null, Omit<RepeatedWrite, 'traces'> & { traces: Set<string> }>();
  readonly #waiting: TraceEvent[] = [];
  #deduplicated = 0;
  #unchecked = 0;

  constructor(sources: Sources, acrossTraces: boolean) {
    this.#sources = sources;
    this.#repeats = new StoredRepeats(sources);
    this.#byIdentity = acrossTraces ? new Map() : undefined;
  }

  async *watch(traces: AsyncIterable<TraceEvent[]>): AsyncGenerator<TraceEvent[]> {
    for await (const trace of traces) {
      for (const write of trace) {
        if (!isSentWrite(write) || outcomeOf(write) === 'failed') continue;
        if (write.identity === undefined) this.#unchecked++;
        else if (this.#byIdentity) addByIdentity(this.#byIdentity, write);
        else this.#waiting.push(write);
      }
      if (this.#waiting.length >= WRITES_PER_READ) await this.#judgeWaiting();
      yield trace;
    }
  }

  async findings(): Promise<RepeatFindings> {
    await this.#judgeWaiting();
    for (const [act, writes] of this.#byIdentity ?? []) {
      if (writes.length === 1 || act !== identityKey(writes[0])) continue;
      await this.#repeats.judge(writes);
      for (const event of writes) this.#count({ event, act });
    }
    const acts = [...this.#acts.values()].map((act) => ({ ...act, traces: [...act.traces] }));
    return {
      repeatedWrites: acts.toSorted((a, b) => b.count - a.count),
      deduplicatedWrites: this.#deduplicated,
      uncheckedWrites: this.#unchecked,
    };
  }

  async #judgeWaiting(): Promise<void> {
    const writes = await withActs(this.#sources.store, this.#waiting.splice(0));
    await this.#repeats.read(writes);
    for (const write of writes) this.#count(write);
  }

  #count({ event, act }: StoredWrite): void {
    const verdict = this.#repeats.of(event);
    if (verdict?.repeat === 'deduplicated') this.#deduplicated++;
    if (!verdict || !isRepeated(verdict.repeat)) return;
    const { repeat, of: first } = verdict;
    const found = this.#acts.get(act) ?? { tool: event.name, repeat, count: 1, traces: new Set<string>() };
    this.#acts.set(act, found);
    found.count++;
    found.traces.add(first.trace_id).add(event.trace_id);
    if (repeat === 'certain') found.repeat = repeat;
  }
}

/** A write made during a key rotation has two identities, and both lead to one list. */
function addByIdentity(acts: Map<string, TraceEvent[]>, write: TraceEvent): void {
  const keys = [
    identityKey(write),
    ...(write.second_identity ? [identityKey(write, write.second_identity)] : []),
  ];
  const writes = keys.map((key) => acts.get(key)).find(Boolean) ?? [];
  writes.push(write);
  for (const key of keys) if (!acts.has(key)) acts.set(key, writes);
}

function identityKey(write: TraceEvent | undefined, identity = write?.identity): string {
  return [write?.agent, write?.name, identity].join('\n');
}
