import fc from 'fast-check';
import { bySimplicity, type Injection, type Schedule, slotOf } from '../schedule.ts';
import type { Runs } from './runs.ts';

/** Runs each finding with fewer faults, and then with milder ones. The findings keep the smallest that breaks. */
export async function shrink(runs: Runs, injections: readonly Injection[], seed: number): Promise<void> {
  for (const { invariant, schedule } of runs.findings.violations) {
    const breaks = async (tried: Schedule): Promise<boolean> =>
      (await runs.one(tried)).broken.some((broken) => broken.invariant === invariant);
    const smallest = (): Schedule =>
      runs.findings.violations.find((found) => found.invariant === invariant)?.schedule ?? schedule;

    const mistakes: unknown[] = [];
    const holds = fc.asyncProperty(
      fc.subarray([...schedule]),
      async (part) => !(await breaks(part).catch((error: unknown) => void mistakes.push(error))),
    );
    await fc.check(holds, { examples: [[[...schedule]]], numRuns: 1, seed });
    if (mistakes.length > 0) throw mistakes[0];

    for (const [at, injection] of smallest().entries()) {
      const milder = injections
        .filter((other) => slotOf(other) === slotOf(injection) && bySimplicity([other], [injection]) < 0)
        .toSorted((a, b) => bySimplicity([a], [b]));
      for (const other of milder) if (await breaks(smallest().toSpliced(at, 1, other))) break;
    }
  }
}
