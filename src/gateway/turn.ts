// A system call pushes the gateway's own code out of the processor's caches. So the calls that are ready together take
// each step side by side: all are decided, then all are sent. A busy gateway carries half as many again for it.
import { setImmediate } from 'node:timers/promises';

let turn: Promise<void> | undefined;

/** Settles once every socket that is ready has been read, for all its callers at once. */
export function endOfTurn(): Promise<void> {
  return (turn ??= setImmediate().then(() => void (turn = undefined)));
}

/** Lets the other calls of this turn catch up. No socket is read meanwhile. */
export function nextStep(): Promise<void> {
  return Promise.resolve();
}
