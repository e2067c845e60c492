import type { Site } from '../runners/runner.ts';
import type { Injection, Schedule } from '../schedule.ts';
import type { KindOf, Stem } from './kinds.ts';

/** A call that is further than this from any write counts as this far. */
const FAR = 2;
/** It shares no factor with the size of a kind, so that kind after kind is run with a different member. */
const STRIDE = 7919;

export interface Planned {
  schedule: Schedule;
  kind: string;
  /** Its place among the schedules of its size, whatever the order in which they run. */
  index: number;
  /** How far its last two faults are from the writes, and from each other. */
  distance: number;
}

/** Every schedule that adds one fault to a stem, in the order in which to run them. */
export interface Plan {
  total: number;
  /** How many schedules each kind has. */
  sizes: Map<string, number>;
  /** One of each kind, nearest the writes first. */
  firsts: Planned[];
  /** All the others, nearest the writes first. They are made as they are needed, since there can be millions. */
  rest(): Iterable<Planned>;
}

export function planOf(stems: readonly Stem[], next: (stem: Stem) => Injection[], kindOf: KindOf): Plan {
  function* all(): Generator<Planned> {
    let index = 0;
    for (const stem of stems) {
      const places = placesOf(stem.sites);
      const before = places.get(stem.fired.at(-1)?.site ?? '')?.distance ?? 0;
      for (const injection of next(stem)) {
        const place = places.get(injection.site);
        if (!place) continue;
        const isApart = stem.fired.length > 0 && !stem.detour.includes(injection.site);
        yield {
          schedule: [...stem.fired, injection],
          kind: kindOf(stem, place.site, injection),
          index: index++,
          distance: before + place.distance + Number(isApart),
        };
      }
    }
  }

  const sizes = new Map<string, number>();
  let total = 0;
  for (const { kind } of all()) {
    sizes.set(kind, (sizes.get(kind) ?? 0) + 1);
    total++;
  }

  // An agent may remember which fault it met, and show that only later. So no one fault is always the stand-in.
  const toSkip = new Map([...sizes].map(([kind, size], at) => [kind, (at * STRIDE) % size]));
  const firsts: Planned[] = [];
  for (const planned of all()) {
    const left = toSkip.get(planned.kind) ?? 0;
    if (left === 0) firsts.push(planned);
    toSkip.set(planned.kind, left - 1);
  }
  const taken = new Set(firsts.map(({ index }) => index));

  return {
    total,
    sizes,
    firsts: firsts.toSorted((a, b) => a.distance - b.distance),
    *rest() {
      for (let distance = 0; distance <= 2 * FAR + 1; distance++)
        for (const planned of all())
          if (planned.distance === distance && !taken.has(planned.index)) yield planned;
    },
  };
}

/** Each site by its name, with the number of calls from it to the nearest write. */
function placesOf(sites: readonly Site[]): Map<string, { site: Site; distance: number }> {
  const writes = sites.flatMap(({ effect }, at) => (effect === 'read' || effect === 'end' ? [] : [at]));
  return new Map(
    sites.map((site, at) => [
      site.site,
      { site, distance: Math.min(FAR, ...writes.map((write) => Math.abs(write - at))) },
    ]),
  );
}
