import { setTimeout as sleep } from 'node:timers/promises';

/**
 * How long Firebreak may take over what must happen in the end. On a busy machine a purge rests for up to five
 * minutes between passes. No claim of safety depends on it.
 */
export const PATIENCE_MS = 1000 * Number(process.env.FIREBREAK_PATIENCE_SECONDS || 360);

export function pauseAfter(waitedMs: number) {
  return sleep(Math.min(200 + waitedMs / 4, 2000));
}

/** Turns of a loop, with a growing pause between them, until patience runs out. */
export async function* patiently(limitMs = PATIENCE_MS) {
  const began = performance.now();
  for (let waitedMs = 0; waitedMs < limitMs; waitedMs = performance.now() - began) {
    yield waitedMs;
    await pauseAfter(waitedMs);
  }
}

export async function until(what: string, holds: () => unknown, limitMs = PATIENCE_MS) {
  for await (const _ of patiently(limitMs)) if (await holds()) return;
  throw new Error(`Gave up waiting until ${what}.`);
}
