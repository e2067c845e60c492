import { appendFile, mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { TraceEvent } from '../policy/event.ts';
import { post, type ServerAddress } from './server.ts';

const MAX_BUFFERED_EVENTS = 10_000;
const MAX_BATCH_EVENTS = 500;
const FLUSH_AFTER_MS = 100;
const SEND_TIMEOUT_MS = 5000;

/** Delivers one batch, or throws. */
export type Sink = (events: TraceEvent[]) => Promise<unknown>;

export function serverSink(server: ServerAddress, agent: string): Sink {
  return (events) => post(server, 'events', { agent, events }, AbortSignal.timeout(SEND_TIMEOUT_MS));
}

export function fileSink(file: string): Sink {
  return async (events) => {
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    await appendFile(file, events.map((event) => `${JSON.stringify(event)}\n`).join(''), { mode: 0o600 });
  };
}

/** A bounded buffer between the agent and its sink. It never blocks the agent and never throws. */
export class Capture {
  readonly #sink: Sink;
  readonly #warn: (message: string) => void;
  readonly #buffer: TraceEvent[] = [];
  #timer: NodeJS.Timeout | undefined;
  #flushing: Promise<void> = Promise.resolve();

  constructor(sink: Sink, warn: (message: string) => void) {
    this.#sink = sink;
    this.#warn = warn;
  }

  add(event: TraceEvent): void {
    if (this.#buffer.length < MAX_BUFFERED_EVENTS) this.#buffer.push(event);
    else this.#warn('The capture buffer is full, so events are being lost.');
    this.#timer ??= setTimeout(() => void this.flush(), FLUSH_AFTER_MS);
  }

  /** Tries to deliver what is buffered. What fails stays for the next try. */
  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#flushing = this.#flushing.then(() => this.#drain());
    return this.#flushing;
  }

  async #drain(): Promise<void> {
    try {
      while (this.#buffer.length > 0) {
        const batch = this.#buffer.slice(0, MAX_BATCH_EVENTS);
        await this.#sink(batch);
        this.#buffer.splice(0, batch.length);
      }
    } catch {
      this.#warn('Events could not be delivered. They stay buffered for the next try.');
    }
    this.#timer = undefined;
  }
}
