import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { settled, type TraceEvent } from '../policy/event.ts';
import { Cutoff } from './cutoff.ts';
import { afterFreeTime } from './free-time.ts';
import { post, reconnecting, type ServerAddress } from './server.ts';
import type { ServerClock } from './server-clock.ts';

const SEND_TIMEOUT_MS = 5000;

/** Delivers one batch, or throws. It returns a promise only if it has to wait. */
export type Sink = (events: TraceEvent[]) => Promise<unknown> | undefined;

export function serverSink(server: ServerAddress, agent: string, clock: ServerClock): Sink {
  return (events) => {
    const sending = new Cutoff();
    const endPatience = afterFreeTime(SEND_TIMEOUT_MS, () => sending.abort());
    return reconnecting(() =>
      post(server, 'events', { agent, events: clock.date(settled(events)) }, sending, clock),
    ).finally(endPatience);
  };
}

/** Opens the file for each batch, so that it can be rotated or shared between processes. */
export function fileSink(file: string): Sink {
  let isSound = false;
  let lead = '';
  return (events) => {
    if (!isSound) mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const text = lead + events.map((event) => `${JSON.stringify(event)}\n`).join('');
    // An append that fails may leave half a line, which must not spoil the next one.
    [isSound, lead] = [false, '\n'];
    appendFileSync(file, text, { mode: 0o600 });
    [isSound, lead] = [true, ''];
    return undefined;
  };
}
