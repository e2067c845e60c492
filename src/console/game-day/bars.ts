import type { DrillStatus } from '../../server/drill-status.ts';

export interface Bar {
  from: number;
  to: number;
  firsts: number;
  repeats: number;
}

/**
 * The writes in each slice of time that has any. A slice is cut where the halt begins and ends, so a bar is
 * drawn inside the halt only for a write that was committed during it.
 */
export function barsOf({ startedAt, haltedAt, resumedAt, writes }: DrillStatus, barMs: number): Bar[] {
  const cuts = [haltedAt, resumedAt].filter((cut) => cut !== null);
  const bars = new Map<number, Bar>();
  for (const { at, isRepeat } of writes) {
    const slice = startedAt + Math.max(0, Math.floor((at - startedAt) / barMs)) * barMs;
    // A write in the very millisecond of the halt came before it.
    const passed = cuts.filter((cut) => (cut === haltedAt ? cut < at : cut <= at));
    const from = Math.max(slice, ...passed);
    const to = Math.min(slice + barMs, ...cuts.slice(passed.length));
    const bar = bars.get(from) ?? { from, to, firsts: 0, repeats: 0 };
    bar[isRepeat ? 'repeats' : 'firsts']++;
    bars.set(from, bar);
  }
  return [...bars.values()];
}
