import { settled, type TraceEvent } from '../policy/event.ts';
import type { EventBuilder } from '../policy/event-builder.ts';
import { foldEchoes } from '../policy/spans/echoes.ts';

/** A trace is counted once this many events have come since its last, which keeps memory flat. */
const OPEN_EVENTS = 20_000;

export interface Counts {
  traces: number;
  toolCalls: number;
  failedCalls: number;
  /** Calls to tools that the policy does not declare, of which only a pseudonym and an outcome are kept. */
  undeclaredCalls: number;
  /** Values that broke their declared type. */
  droppedFields: number;
  /** Traces whose source held something like a call or an answer that could not be read. */
  incompleteTraces: number;
}

/** Counts what an import read as the store will hold it: each span once, and each call once. */
export class Tally {
  readonly #builder: EventBuilder;
  readonly #traces = new Set<string>();
  readonly #incomplete = new Set<string>();
  readonly #counts = { toolCalls: 0, failedCalls: 0, undeclaredCalls: 0, droppedFields: 0 };
  #young = new Map<string, TraceEvent[]>();
  #old = new Map<string, TraceEvent[]>();
  #added = 0;

  constructor(builder: EventBuilder) {
    this.#builder = builder;
  }

  add(event: TraceEvent): void {
    const id = event.trace_id;
    let trace = this.#young.get(id);
    if (!trace) {
      trace = this.#old.get(id) ?? [];
      this.#old.delete(id);
      this.#young.set(id, trace);
      this.#traces.add(id);
    }
    if (event.kind !== 'model') trace.push(event);
    if (++this.#added % OPEN_EVENTS === 0) this.#countOld();
  }

  total(): Counts {
    this.#countOld();
    this.#countOld();
    return { traces: this.#traces.size, ...this.#counts, incompleteTraces: this.#incomplete.size };
  }

  #countOld(): void {
    for (const events of this.#old.values()) {
      const trace = settled(events);
      const changes = foldEchoes(trace);
      for (const event of trace) this.#count(changes.get(event) ?? event);
    }
    this.#old = this.#young;
    this.#young = new Map();
  }

  #count({ kind, name, code, dropped, unplaced, echo, trace_id }: TraceEvent): void {
    if (unplaced) this.#incomplete.add(trace_id);
    if (echo) return;
    for (const path of dropped) if (path.includes('.')) this.#counts.droppedFields++;
    if (kind !== 'tool') return;
    this.#counts.toolCalls++;
    if (code !== 'ok') this.#counts.failedCalls++;
    if (!this.#builder.tool(name)) this.#counts.undeclaredCalls++;
  }
}
