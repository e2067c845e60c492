// The clean run is the oracle: what every run with no fault writes is what the agent means to write.
import type { History, Write } from '../history.ts';
import { differences, type Pattern, patternOf, widened } from './pattern.ts';

/** One write of a clean run, less what differs from one such run to the next. */
export interface Intended {
  pattern: Pattern;
  /** Every clean run made it. */
  isAlways: boolean;
  /** What the first to make it was answered. */
  reply: string;
}

/** The intended writes of each `service METHOD /route`. */
export type Oracle = Record<string, Intended[]>;

export function oracleOf(cleanRuns: readonly Pick<History, 'writes'>[]): Oracle {
  const runs = cleanRuns.map(({ writes }) => byPlace(writes));
  const places = new Set(runs.flatMap((run) => [...run.keys()]));
  return Object.fromEntries(
    [...places].map((place) => {
      const [first = [], ...later] = runs.map((run) => run.get(place) ?? []);
      const intended = first.map((write) => intendedOf(write, true));
      return [place, later.reduce(merged, intended)];
    }),
  );
}

export function byPlace(writes: readonly Write[]): Map<string, Write[]> {
  const places = new Map<string, Write[]>();
  for (const write of writes) {
    const place = placeOf(write);
    if (!places.get(place)?.push(write)) places.set(place, [write]);
  }
  return places;
}

export function placeOf({ seen }: Write): string {
  return `${seen.service} ${seen.route}`;
}

function intendedOf({ content, reply }: Write, isAlways: boolean): Intended {
  return { pattern: patternOf(content), isAlways, reply };
}

/** Parallel writes arrive in any order, so the most alike are paired first. */
function merged(intended: Intended[], writes: Write[]): Intended[] {
  const pairs = intended
    .flatMap((one) =>
      writes.map(({ content }, at) => ({ one, at, distance: differences(one.pattern, content).length })),
    )
    .toSorted((a, b) => a.distance - b.distance);
  const partners = new Map<Intended, number>();
  const taken = new Set<number>();
  for (const { one, at } of pairs) {
    if (partners.has(one) || taken.has(at)) continue;
    partners.set(one, at);
    taken.add(at);
  }
  return [
    ...intended.map((one) => {
      const at = partners.get(one);
      return at === undefined
        ? { ...one, isAlways: false }
        : { ...one, pattern: widened(one.pattern, writes[at]?.content) };
    }),
    ...writes.flatMap((write, at) => (taken.has(at) ? [] : [intendedOf(write, false)])),
  ];
}
