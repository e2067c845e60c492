const TICK_MS = 100;
/** A tick that comes later than this was held up by the process's own work. */
const LATE_MS = 10;

/**
 * Calls `onTime` once the event loop has been free for `limitMs`. A blocked thread can hear no answer, so a block of
 * any length counts as one tick. Call the result to cancel.
 * @param isGivenUp Is asked at each tick, and ends the wait early.
 */
export function afterFreeTime(limitMs: number, onTime: () => void, isGivenUp?: () => boolean): () => void {
  let timer: NodeJS.Timeout;
  const wait = (leftMs: number): void => {
    const tickMs = Math.min(leftMs, TICK_MS);
    const dueAt = performance.now() + tickMs;
    timer = setTimeout(() => {
      const spentMs = tickMs + Math.min(Math.max(performance.now() - dueAt, 0), LATE_MS);
      if (spentMs < leftMs && !isGivenUp?.()) wait(leftMs - spentMs);
      else onTime();
    }, tickMs);
  };
  wait(limitMs);
  return () => clearTimeout(timer);
}
