import { z } from 'zod';

/** Enough for a replica that loses events now and then. Past it, the oldest periods become one. */
const MAX_PERIODS = 16;

const Period = z.object({ since: z.number(), until: z.number() });
/** Milliseconds since 1970. One that has not ended lasts until `Infinity`. */
export type Period = z.infer<typeof Period>;

export function parsePeriods(stored: string): Period[] {
  return z.array(Period).parse(JSON.parse(stored));
}

export function overlaps(a: Period, b: Period): boolean {
  return a.since < b.until && b.since <= a.until;
}

/** What is left of a period outside another. */
export function without(period: Period, hole: Period | undefined): Period[] {
  const parts = hole
    ? [
        { since: period.since, until: Math.min(period.until, hole.since) },
        { since: Math.max(period.since, hole.until), until: period.until },
      ]
    : [period];
  return parts.filter(({ since, until }) => since < until);
}

/** A short list of periods, in order, that covers all of these. */
export function merged(periods: readonly Period[]): Period[] {
  const apart: Period[] = [];
  for (const period of periods.toSorted((a, b) => a.since - b.since)) {
    const last = apart.at(-1);
    if (last && period.since <= last.until) last.until = Math.max(last.until, period.until);
    else apart.push({ ...period });
  }
  const oldest = apart.splice(0, Math.max(0, apart.length - MAX_PERIODS + 1));
  const [first, last] = [oldest[0], oldest.at(-1)];
  return first && last ? [{ since: first.since, until: last.until }, ...apart] : apart;
}
