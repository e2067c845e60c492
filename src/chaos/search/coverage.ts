import type { Level } from './exhaust.ts';
import type { Coverage } from './exploration.ts';
import type { Runs } from './runs.ts';

/** @param random How many random schedules were left out. */
export function coverageFrom(runs: Runs, levels: readonly Level[], random: number): Coverage {
  const sum = (part: (level: Level) => number): number => levels.reduce((all, one) => all + part(one), 0);
  const { schedules } = runs.findings;
  const exhaustive = sum(({ total, done }) => total - done);
  const resumed = sum((level) => level.resumed);
  const unfinished = levels.findIndex(({ total, done }) => done < total);
  return {
    schedules,
    resumed,
    standsFor: schedules + resumed + sum(({ stoodFor }) => stoodFor),
    exhaustiveTo: unfinished === -1 ? levels.length : unfinished,
    leftOut: { exhaustive, random },
    restMs: runs.timeFor(exhaustive),
  };
}
