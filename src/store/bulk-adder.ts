import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { PACKAGE_ROOT } from '../package-root.ts';
import type { TraceEvent } from '../policy/event.ts';
import { connectionOf } from './connection.ts';
import type { Store } from './database.ts';
import { rowsOfNewTraces } from './events.ts';
import type { NewTraces } from './insert-main.ts';

const INSERT_MAIN = join(PACKAGE_ROOT, 'dist/src/store/insert-main.js');
/** An import of fewer events is over before a thread would pay for its start. */
const EVENTS_BEFORE_A_THREAD = 2000;
/** The thread holds one batch, and V8 would let its heap grow as large as the main one. */
const HEAP = { maxYoungGenerationSizeMb: 6, maxOldGenerationSizeMb: 128 };

/**
 * Adds batch after batch to SQLite. A thread inserts the new traces of one while the caller reads the next. All else
 * goes the ordinary way, and so does a batch on which the thread fails, so that its error is explained as any is.
 */
export class BulkAdder {
  readonly #store: Store;
  readonly #addOrdinarily: (events: TraceEvent[]) => Promise<unknown>;
  /** Nothing once the thread is of no use. */
  #file: string | undefined;
  #thread: Worker | undefined;
  #ended: Promise<unknown> | undefined;
  #given = 0;
  /** The last trace so far, which may go on in the next batch. */
  #tail: TraceEvent[] = [];
  /** What the thread leaves of the batch that it has. */
  #left: Promise<TraceEvent[]> | undefined;

  constructor(store: Store, addOrdinarily: (events: TraceEvent[]) => Promise<unknown>) {
    this.#store = store;
    this.#addOrdinarily = addOrdinarily;
    this.#file = connectionOf(store).sqlite?.name;
  }

  /** They are stored by the time that `end` returns. */
  async add(batch: readonly TraceEvent[]): Promise<void> {
    const events = [...this.#tail, ...batch];
    const lastId = events.at(-1)?.trace_id;
    this.#tail = events.splice(
      events.findLastIndex(({ trace_id }) => trace_id !== lastId) + 1 || events.length,
    );
    this.#given += batch.length;
    const traces = this.#file && this.#given > EVENTS_BEFORE_A_THREAD ? this.#prepared(events) : undefined;
    await this.#catchUp();
    this.#left = traces && this.#file ? this.#send(this.#file, traces, events) : Promise.resolve(events);
  }

  async end(): Promise<void> {
    try {
      await this.#catchUp();
      if (this.#tail.length > 0) await this.#addOrdinarily(this.#tail.splice(0));
    } finally {
      // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a thread has no origin
      this.#thread?.postMessage('stop');
      await this.#ended;
    }
  }

  async #catchUp(): Promise<void> {
    const left = (await this.#left) ?? [];
    this.#left = undefined;
    if (left.length > 0) await this.#addOrdinarily(left);
  }

  #prepared(events: readonly TraceEvent[]): NewTraces | undefined {
    const rows = rowsOfNewTraces(events);
    if (!rows) return undefined;
    const inserts = (['events', 'traces'] as const).map((table) => ({
      sql: this.#store.insertInto(table).values(rows[table].slice(0, 1)).compile().sql,
      rows: rows[table].map((row) => Object.values(row)),
    }));
    return { ids: rows.traces.map(({ id }) => id), inserts };
  }

  async #send(file: string, traces: NewTraces, events: TraceEvent[]): Promise<TraceEvent[]> {
    const worker = (this.#thread ??= new Worker(INSERT_MAIN, { workerData: file, resourceLimits: HEAP }));
    this.#ended ??= new Promise((resolve) => worker.on('exit', resolve));
    // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a thread has no origin
    worker.postMessage(traces);
    const ids = await once(worker, 'message').then(
      ([answer]): string[] | null => answer,
      () => null,
    );
    if (ids === null) this.#file = undefined;
    const left = new Set(ids);
    return events.filter(({ trace_id }) => ids === null || left.has(trace_id));
  }
}
