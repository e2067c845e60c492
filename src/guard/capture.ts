import type { TraceEvent } from '../policy/event.ts';
import type { CaptureReport } from '../policy/halt.ts';
import { describeFailure, StatusError } from './server.ts';
import type { Sink } from './sinks.ts';

const MAX_BUFFERED_EVENTS = 10_000;
/** Room that only writes may take, since they are what an incident has to account for. */
const RESERVED_FOR_WRITES = 10_000;
const MAX_BATCH_EVENTS = 500;
const FLUSH_AFTER_MS = 100;
const RETRY_AFTER_MS = 1000;

/** A bounded buffer between the agent and its sink. The agent never waits for a server, and nothing throws. */
export class Capture {
  readonly #sink: Sink;
  readonly #warn: (message: string) => void;
  readonly #buffer: TraceEvent[] = [];
  /** When each buffered event was added, by the monotonic clock. */
  readonly #addedAt: number[] = [];
  #lost = 0;
  #timer: NodeJS.Timeout | undefined;
  #draining: Promise<void> = Promise.resolve();
  #isDraining = false;
  #isFailing = false;
  #batchEvents = MAX_BATCH_EVENTS;

  constructor(sink: Sink, warn: (message: string) => void) {
    this.#sink = sink;
    this.#warn = warn;
  }

  add(event: TraceEvent): void {
    const isWrite = event.effect === 'write';
    if (this.#buffer.length >= MAX_BUFFERED_EVENTS + (isWrite ? RESERVED_FOR_WRITES : 0)) {
      this.#lost++;
      this.#warn('The capture buffer is full, so events are being lost. Their traces will show gaps.');
      return;
    }
    this.#buffer.push(event);
    this.#addedAt.push(performance.now());
    if (this.#isDraining || this.#isFailing) return;
    // The note that a run or a write has begun leaves at once, in case the pod dies during it.
    if (event.unfinished || this.#buffer.length >= MAX_BATCH_EVENTS) void this.flush();
    else this.#timer ??= setTimeout(() => void this.flush(), FLUSH_AFTER_MS);
  }

  /** What has not reached the sink. An event that is on its way counts as undelivered. */
  get backlog(): Omit<CaptureReport, 'keyId'> {
    const [oldest] = this.#addedAt;
    return {
      undeliveredForMs: oldest === undefined ? null : Math.ceil(performance.now() - oldest),
      lost: this.#lost,
    };
  }

  /** Tries to deliver what is buffered. What fails stays for the next try. */
  flush(): Promise<void> {
    if (!this.#isDraining) this.#draining = this.#drain();
    return this.#draining;
  }

  /** One last try, and a warning of what it leaves behind. */
  async close(): Promise<void> {
    await this.flush();
    if (this.#buffer.length > 0) this.#warn('The guard was closed with events that it could not deliver.');
  }

  async #drain(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#isDraining = true;
    this.#isFailing = false;
    while (this.#buffer.length > 0) {
      const batch = this.#buffer.slice(0, this.#batchEvents);
      try {
        const sending = this.#sink(batch);
        // A file is written in this turn, so the line is there before the tool is called.
        if (sending) await sending;
      } catch (error) {
        if (error instanceof StatusError && error.status === 413 && batch.length > 1) {
          // Some proxy or server takes less than this, and will go on doing so.
          this.#batchEvents = Math.ceil(batch.length / 2);
          continue;
        }
        this.#fail(error, batch.length);
      }
      if (this.#isFailing) break;
      this.#buffer.splice(0, batch.length);
      this.#addedAt.splice(0, batch.length);
    }
    this.#isDraining = false;
  }

  #fail(error: unknown, events: number): void {
    const cause = describeFailure(error);
    // Sending such a batch again would hold up every event behind it.
    if (error instanceof StatusError && (error.status === 400 || error.status === 413)) {
      this.#lost += events;
      this.#warn(`The server rejected some events (${cause}). Their traces will show gaps.`);
      return;
    }
    this.#warn(`Events could not be delivered (${cause}). They stay buffered for the next try.`);
    this.#isFailing = true;
    this.#timer = setTimeout(() => void this.flush(), RETRY_AFTER_MS).unref();
  }
}
