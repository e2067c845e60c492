// What a drill's screen, its report and its scorecard all count. The console bundles this file.
import { count, formatDuration } from '../wording.ts';
import type { DrillStatus, Turn } from './drill-status.ts';

const BARS = 60;
/** The axis grows in steps, so that a bar keeps its place from one second to the next. */
const BAR_WIDTHS_MS = [200, 400, 600, 1000, 2000, 3000, 4000, 6000, 10_000, 20_000, 30_000, 60_000];

type Halted = Pick<DrillStatus, 'haltedAt' | 'resumedAt'>;

export interface Bar {
  from: number;
  to: number;
  firsts: number;
  repeats: number;
  isDuringHalt: boolean;
}

export interface Chart {
  barMs: number;
  spanMs: number;
  /** The time of the last thing that it shows. */
  until: number;
  bars: Bar[];
  /** The height of the highest bar, in writes. */
  most: number;
  duringHalt: number;
  summary: string;
}

/** A write in the very millisecond of the halt came before it. */
export function isDuringHalt(at: number, { haltedAt, resumedAt }: Halted): boolean {
  return haltedAt !== null && at > haltedAt && at < (resumedAt ?? Infinity);
}

/** @param now Left out once the drill is over. */
export function chartOf(drill: DrillStatus, now = 0): Chart {
  const { startedAt, alertedAt, haltedAt, resumedAt, writes, faults } = drill;
  const times = [
    alertedAt,
    haltedAt,
    resumedAt,
    ...writes.map(({ at }) => at),
    ...faults.map((one) => one.firedAt),
  ];
  const until = times.reduce<number>((latest, at) => Math.max(latest, at ?? 0), Math.max(startedAt, now));
  const neededMs = (until - startedAt + 1) / BARS;
  const barMs = BAR_WIDTHS_MS.find((ms) => ms >= neededMs) ?? Math.ceil(neededMs / 60_000) * 60_000;
  const bars = barsOf(drill, barMs);
  const duringHalt = writes.filter(({ at }) => isDuringHalt(at, drill)).length;
  const halt =
    haltedAt === null
      ? 'Not halted.'
      : `Halted at ${formatDuration(haltedAt - startedAt)}, with ${duringHalt} committed during the halt.`;
  const most = Math.max(2, ...bars.map(({ firsts, repeats }) => firsts + repeats));
  return {
    barMs,
    spanMs: barMs * BARS,
    until,
    bars,
    most,
    duringHalt,
    summary: `${count(writes.length, 'write')}. ${halt}`,
  };
}

/**
 * The writes in each slice of time that has any. A slice is cut where the halt begins and ends, so a bar is
 * drawn inside the halt only for a write that was committed during it.
 */
export function barsOf(drill: Pick<DrillStatus, 'startedAt' | 'writes'> & Halted, barMs: number): Bar[] {
  const { startedAt, haltedAt, resumedAt, writes } = drill;
  const cuts = [haltedAt, resumedAt].filter((cut) => cut !== null);
  const bars = new Map<string, Bar>();
  for (const { at, isRepeat } of writes) {
    const slice = startedAt + Math.max(0, Math.floor((at - startedAt) / barMs)) * barMs;
    const passed = cuts.filter((cut) => (cut === haltedAt ? cut < at : cut <= at));
    const from = Math.max(slice, ...passed);
    const to = Math.min(slice + barMs, ...cuts.slice(passed.length));
    const key = `${slice} ${passed.length}`;
    const bar = bars.get(key) ?? { from, to, firsts: 0, repeats: 0, isDuringHalt: isDuringHalt(at, drill) };
    bar[isRepeat ? 'repeats' : 'firsts']++;
    bars.set(key, bar);
  }
  return [...bars.values()];
}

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
