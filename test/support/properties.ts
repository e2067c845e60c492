// A setup file of every vitest project. `npm test` repeats one seed briefly; `firebreak nightly` sets both variables.
import fc from 'fast-check';

export const SEED = Number(process.env.FIREBREAK_SEED || 1);
const RUNS = Number(process.env.FIREBREAK_RUNS || 100);

fc.configureGlobal({ seed: SEED, numRuns: RUNS });

/** `numRuns` for a property whose one run costs as much as `cost` ordinary ones. */
export function runsCosting(cost: number, least = 1) {
  return Math.max(least, Math.ceil(RUNS / cost));
}
