import type { Turn } from '../../server/drill-status.ts';

/** For how long a team has been asked about any step. Turns that overlap count once. */
export function waitedMs(turns: readonly Turn[], team: string, now: number): number {
  let total = 0;
  let counted = 0;
  for (const turn of turns.filter((one) => one.team === team).toSorted((a, b) => a.since - b.since)) {
    const until = turn.until ?? now;
    total += Math.max(0, until - Math.max(turn.since, counted));
    counted = Math.max(counted, until);
  }
  return total;
}
