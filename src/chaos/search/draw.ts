import fc from 'fast-check';
import { type Injection, slotOf } from '../schedule.ts';
import type { Runs } from './runs.ts';

const MAX_FAULTS = 6;
const DRAWS_IN_PROCESS = 200;
const DRAWS_PER_BATCH = 100;

/** How many random schedules fall to this search, or this shard of it. */
export function drawCount({ options, runner }: Runs): number {
  const { index, count } = options.shard ?? { index: 1, count: 1 };
  const usual = runner.outline.kind === 'function' && !options.quick ? DRAWS_IN_PROCESS : 0;
  return Math.floor(((options.runs ?? usual) + count - index) / count);
}

/** Runs random schedules until one fails. It gives how many the budget left out. */
export async function draw(runs: Runs, injections: Injection[], seed: number): Promise<number> {
  const schedules = fc.uniqueArray(fc.constantFrom(...injections), {
    selector: slotOf,
    minLength: 1,
    maxLength: MAX_FAULTS,
    size: 'max',
  });
  const progress = { phase: 'random' as const, done: 0, planned: drawCount(runs) };
  // A whole batch is run before its findings count, so the result does not depend on the number of workers.
  while (progress.done < progress.planned && !runs.findings.hasViolation) {
    const { done, planned } = progress;
    const batch = fc.sample(schedules, {
      seed: [seed, runs.options.shard?.index ?? 1, done].reduce((mix, part) => Math.imul(mix, 65_599) + part),
      numRuns: Math.min(DRAWS_PER_BATCH, planned - done),
      unbiased: true,
    });
    await runs.all(batch.map((schedule) => ({ schedule })).values(), progress);
    if (progress.done < done + batch.length) return planned - progress.done;
  }
  return 0;
}
