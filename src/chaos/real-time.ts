// Taken before any fake timers are installed.
export const realSetImmediate = globalThis.setImmediate;
const realSetTimeout = globalThis.setTimeout;

/** Milliseconds on a clock that fake timers leave alone. */
export function realNow(): number {
  return process.uptime() * 1000;
}

export function nextTurn(): Promise<void> {
  return new Promise((resolve) => realSetImmediate(resolve));
}

export function realPause(ms: number): Promise<void> {
  return new Promise((resolve) => realSetTimeout(resolve, ms));
}
