import type { IncidentView } from '../../incidents/views.ts';

const ASKS = new Set(['waiting', 'failed', 'unknown']);
const ANSWERS = new Set(['running', 'verified', 'unverified', 'skipped']);

/** How long any step that the team now owns has needed a person. Waits that overlap count once. */
export function waitedMs({ steps, timeline, endedAt }: IncidentView, team: string, now: number): number {
  const owned = new Set(steps.filter(({ owner }) => owner === team).map(({ id }) => id));
  const asking = new Set<string>();
  let total = 0;
  let last = 0;
  for (const { at, step, kind } of timeline) {
    if (step === null || !owned.has(step)) continue;
    if (asking.size > 0) total += at - last;
    last = at;
    if (ASKS.has(kind)) asking.add(step);
    if (ANSWERS.has(kind)) asking.delete(step);
  }
  return total + (asking.size > 0 ? Math.max(0, (endedAt ?? now) - last) : 0);
}
