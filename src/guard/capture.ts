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
/** A request costs a server as much as fifty events do. So once a burst of them is used up, they are spaced out. */
const BURST_REQUESTS = 100;
const SPACING_MS = 50;

/** A bounded buffer between the agent and its sink. The agent never waits for a server, and nothing throws. */
export class Capture {
  readonly #sink: Sink;
  readonly #warn: (message: string) => void;
  readonly #buffer: TraceEvent[] = [];
  /** When each buffered event was added, by the monotonic clock. */
  readonly #addedAt: number[] = [];
  #lost = 0;
  #timer: NodeJS.Timeout | undefined;
  /** When the timer fires. */
  #dueAt = Infinity;
  /** When a note may next have a request made for it. */
  #nextTurnAt = -Infinity;
  #draining: Promise<void> = Promise.resolve();
  #state: 'ready' | 'sending' | 'failing' = 'ready';
  #isClosing = false;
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
    const now = performance.now();
    this.#addedAt.push(now);
    if (this.#state === 'ready') this.#sendBy(this.#dueAtOf(now, isNote(event)));
  }

  /** What has not reached the sink. An event that is on its way counts as undelivered. */
  get backlog(): Omit<CaptureReport, 'keyId'> {
    const [oldest] = this.#addedAt;
    return {
      undeliveredForMs: oldest === undefined ? null : Math.ceil(performance.now() - oldest),
      lost: this.#lost,
    };
  }

  /** One last try, and a warning of what it leaves behind. */
  async close(): Promise<void> {
    this.#isClosing = true;
    if (this.#state !== 'sending') this.#sendBy(0);
    await this.#draining;
    if (this.#buffer.length > 0) this.#warn('The guard was closed with events that it could not deliver.');
  }

  /** The note that a run or a write has begun waits for no batch to fill, in case the pod dies during it. */
  #dueAtOf(addedAt: number, hasNote: boolean): number {
    if (this.#isClosing || this.#buffer.length >= this.#batchEvents) return 0;
    return hasNote ? this.#nextTurnAt : addedAt + FLUSH_AFTER_MS;
  }

  #sendBy(dueAt: number): void {
    if (dueAt >= this.#dueAt) return;
    clearTimeout(this.#timer);
    this.#dueAt = dueAt;
    const waitMs = dueAt - performance.now();
    if (waitMs <= 0) this.#draining = this.#drain();
    else this.#timer = setTimeout(() => this.#sendBy(0), waitMs);
  }

  async #drain(): Promise<void> {
    this.#state = 'sending';
    this.#dueAt = Infinity;
    while (this.#buffer.length > 0) {
      const batch = this.#buffer.slice(0, this.#batchEvents);
      try {
        const sending = this.#sink(batch);
        // A file is written in this turn, so the line is there before the tool is called.
        if (sending) {
          this.#takeTurn();
          await sending;
        }
      } catch (error) {
        if (error instanceof StatusError && error.status === 413 && batch.length > 1) {
          // Some proxy or server takes less than this, and will go on doing so.
          this.#batchEvents = Math.ceil(batch.length / 2);
          continue;
        }
        if (!this.#givesUp(error, batch.length)) return this.#tryLater();
      }
      this.#buffer.splice(0, batch.length);
      this.#addedAt.splice(0, batch.length);
      const [oldest] = this.#addedAt;
      const dueAt = oldest === undefined ? 0 : this.#dueAtOf(oldest, this.#buffer.some(isNote));
      if (dueAt <= performance.now()) continue;
      this.#state = 'ready';
      return this.#sendBy(dueAt);
    }
    this.#state = 'ready';
  }

  /** Full batches go out of turn, and run up no debt for later notes to pay. */
  #takeTurn(): void {
    const now = performance.now();
    const turnAt = Math.max(this.#nextTurnAt, now - (BURST_REQUESTS - 1) * SPACING_MS);
    this.#nextTurnAt = Math.min(turnAt, now) + SPACING_MS;
  }

  #tryLater(): void {
    this.#state = 'failing';
    this.#timer = setTimeout(() => this.#sendBy(0), RETRY_AFTER_MS).unref();
  }

  /** To send a rejected batch again would hold up every event behind it. */
  #givesUp(error: unknown, events: number): boolean {
    const cause = describeFailure(error);
    const isRejected = error instanceof StatusError && (error.status === 400 || error.status === 413);
    if (isRejected) this.#lost += events;
    this.#warn(
      isRejected
        ? `The server rejected some events (${cause}). Their traces will show gaps.`
        : `Events could not be delivered (${cause}). They stay buffered for the next try.`,
    );
    return isRejected;
  }
}

function isNote({ unfinished }: TraceEvent): boolean {
  return unfinished === true;
}
