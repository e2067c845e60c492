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
/** A request costs a server as much as fifty events do, so a batch in which so many spans began is followed by a rest. */
const CROWD_NOTES = 10;
const REST_MS = 50;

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
  #state: 'ready' | 'sending' | 'resting' | 'failing' = 'ready';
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
    this.#addedAt.push(performance.now());
    if (this.#state === 'sending' || this.#state === 'failing') return;
    if (this.#isFull || (isNote(event) && this.#state === 'ready')) this.#send();
    else this.#timer ??= setTimeout(this.#send, FLUSH_AFTER_MS);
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
    if (this.#state !== 'sending') this.#send();
    await this.#draining;
    if (this.#buffer.length > 0) this.#warn('The guard was closed with events that it could not deliver.');
  }

  get #isFull(): boolean {
    return this.#buffer.length >= this.#batchEvents;
  }

  readonly #send = (): void => {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#draining = this.#drain();
  };

  async #drain(): Promise<void> {
    this.#state = 'sending';
    while (this.#buffer.length > 0) {
      const batch = this.#buffer.slice(0, this.#batchEvents);
      let sending: Promise<unknown> | undefined;
      try {
        sending = this.#sink(batch);
        // A file is written in this turn, so the line is there before the tool is called.
        if (sending) await sending;
      } catch (error) {
        if (error instanceof StatusError && error.status === 413 && batch.length > 1) {
          // Some proxy or server takes less than this, and will go on doing so.
          this.#batchEvents = Math.ceil(batch.length / 2);
          continue;
        }
        if (!this.#givesUp(error, batch.length)) return this.#pause('failing', RETRY_AFTER_MS);
      }
      this.#buffer.splice(0, batch.length);
      this.#addedAt.splice(0, batch.length);
      const [oldest] = this.#addedAt;
      if (oldest === undefined || this.#isClosing || this.#isFull) continue;
      if (sending && batch.filter(isNote).length >= CROWD_NOTES) return this.#pause('resting', REST_MS);
      if (!this.#buffer.some(isNote))
        return this.#pause('ready', oldest + FLUSH_AFTER_MS - performance.now());
    }
    this.#state = 'ready';
  }

  #pause(state: 'ready' | 'resting' | 'failing', ms: number): void {
    this.#state = state;
    this.#timer = setTimeout(this.#send, Math.max(ms, 0));
    if (state === 'failing') this.#timer.unref();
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

/** The note that a run or a write has begun does not wait for a batch to fill, in case the pod dies during it. */
function isNote({ unfinished }: TraceEvent): boolean {
  return unfinished === true;
}
