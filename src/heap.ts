import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const COLLECT_EVERY_BYTES = 4 * 2 ** 20;

let collect: ((options: { type: 'minor' }) => void) | undefined;
let passedBytes = 0;

/**
 * On a large machine V8 lets a heap grow to four times what is live, and gives each thread 48 MB for young objects.
 * A server or a gateway runs for weeks, so it collects sooner. Call it before their modules are loaded: each
 * collection sets the limit for the next, and each thread its own sizes when it starts.
 */
export function keepHeapsSmall(): void {
  setFlagsFromString('--heap-growing-percent=15');
  setFlagsFromString('--max-semi-space-size=4');
  // Once V8 guesses that some object of a request lives long, each dead one keeps its request until a full collection.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // Little survives, so to wake other threads for it costs more than they save.
  setFlagsFromString('--no-parallel-scavenge');
  setFlagsFromString('--expose-gc');
  collect = runInNewContext('gc');
  // Contexts that are made later, such as a workflow's, are not to have it.
  setFlagsFromString('--no-expose-gc');
}

/** Says that a buffer is only passing through. V8 would let over 30 MB of them lie before it freed any. */
export function notePassing({ length }: Uint8Array): void {
  passedBytes += length;
  if (passedBytes < COLLECT_EVERY_BYTES) return;
  passedBytes = 0;
  collect?.({ type: 'minor' });
}
