import { InputError } from '../errors.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { EventBuilder } from '../policy/event-builder.ts';
import { toEvent } from './formats/format.ts';
import { markOf } from './formats/unplaced.ts';
import { MAX_BATCH_EVENTS } from './limits.ts';
import { BadLines, readFiles } from './read-files.ts';

export interface ImportResult {
  traces: number;
  toolCalls: number;
  failedCalls: number;
  /** Calls to tools that the policy does not declare, of which only a pseudonym and an outcome are kept. */
  undeclaredCalls: number;
  /** Values that broke their declared type. */
  droppedFields: number;
  /** Traces whose source held something like a call or an answer that could not be read. */
  incompleteTraces: number;
  badLineCount: number;
  badLines: BadLines['listed'];
}

/**
 * Projects trace files through the policy and hands the events to `keep` in batches. Nothing raw leaves
 * this function. A bad line is reported, and the rest of its file is kept.
 */
export async function importFiles(
  files: readonly string[],
  builder: EventBuilder,
  keep: (events: TraceEvent[]) => Promise<unknown>,
): Promise<ImportResult> {
  const tally = new Tally(builder);
  const bad = new BadLines();
  const batch: TraceEvent[] = [];
  try {
    for await (const readings of readFiles(files)) {
      for (const reading of readings) {
        for (const found of reading.found) {
          const read = toEvent(found, builder);
          if (read instanceof InputError) bad.add(reading, read);
          const event = read instanceof InputError ? markOf(read, builder) : read;
          if (!event) continue;
          tally.add(event);
          if (batch.push(event) === MAX_BATCH_EVENTS) await keep(batch.splice(0));
        }
      }
    }
  } finally {
    // A later file that cannot be read must not cost an earlier one its last events.
    if (batch.length > 0) await keep(batch);
  }
  return { ...tally.total(), badLineCount: bad.count, badLines: bad.listed };
}

class Tally {
  readonly #builder: EventBuilder;
  readonly #traces = new Set<string>();
  readonly #incomplete = new Set<string>();
  readonly #counts = { toolCalls: 0, failedCalls: 0, undeclaredCalls: 0, droppedFields: 0 };
  /** A call's beginning is counted only if its end never comes. */
  readonly #unfinished = new Map<string, TraceEvent>();

  constructor(builder: EventBuilder) {
    this.#builder = builder;
  }

  add(event: TraceEvent): void {
    this.#traces.add(event.trace_id);
    if (event.unfinished) {
      this.#unfinished.set(event.trace_id + event.span_id, event);
      return;
    }
    if (this.#unfinished.size > 0) this.#unfinished.delete(event.trace_id + event.span_id);
    this.#count(event);
  }

  total(): Omit<ImportResult, 'badLines' | 'badLineCount'> {
    for (const event of this.#unfinished.values()) this.#count(event);
    this.#unfinished.clear();
    return { traces: this.#traces.size, ...this.#counts, incompleteTraces: this.#incomplete.size };
  }

  #count({ kind, name, code, dropped, unplaced, trace_id }: TraceEvent): void {
    if (unplaced) this.#incomplete.add(trace_id);
    for (const path of dropped) if (path.includes('.')) this.#counts.droppedFields++;
    if (kind !== 'tool') return;
    this.#counts.toolCalls++;
    if (code !== 'ok') this.#counts.failedCalls++;
    if (!this.#builder.tool(name)) this.#counts.undeclaredCalls++;
  }
}
