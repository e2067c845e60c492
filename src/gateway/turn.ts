import { setImmediate } from 'node:timers/promises';

let turn: Promise<void> | undefined;

/**
 * Settles once every socket that is ready has been read, for all its callers at once. Their calls then take each step
 * side by side, while that step's code is in the processor's cache, and not each between two system calls.
 */
export function endOfTurn(): Promise<void> {
  return (turn ??= setImmediate().then(() => void (turn = undefined)));
}
