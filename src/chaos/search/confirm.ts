// Runs that share a machine, or whose time is shortened, can go wrong in ways that the agent alone would not.
import { claimsSuccess, wasCutOff } from '../history.ts';
import type { RunReport } from '../runners/runner.ts';
import { describeSchedule } from '../schedule.ts';
import type { Violation } from './exploration.ts';
import { violationOf } from './findings.ts';
import { unsteadyProblem } from './inconclusive.ts';
import type { Runs } from './runs.ts';

/** A race does not come out the same way each time. */
const TRIES = 3;

export interface Confirmation {
  violations: Violation[];
  /** What was seen, if none of it happened again. */
  unconfirmed?: string | undefined;
}

/** Runs what the search has found again, alone and at real speed. */
export async function confirm(runs: Runs): Promise<Confirmation> {
  const { violations: suspects, cutOff } = runs.findings;
  const violations: Violation[] = [];
  for (const suspect of suspects) violations.push(...(await reproduce(runs, suspect)));
  if (violations.length > 0) return { violations };
  const [suspect] = suspects;
  if (suspect)
    return {
      violations,
      unconfirmed: `${suspect.invariant} broke with ${describeSchedule(suspect.schedule)}`,
    };

  const [late] = cutOff;
  if (!late || late.ending.kind === 'flooded' || !isHurried(runs)) return { violations };
  if (wasCutOff((await runs.aside(late.fired, 'real')).ending)) return { violations };
  return { violations, unconfirmed: `the agent did not finish with ${describeSchedule(late.fired)}` };
}

async function reproduce(runs: Runs, { invariant, schedule }: Violation): Promise<Violation[]> {
  for (let tried = 0; tried < TRIES; tried++) {
    const report = await runs.aside(schedule, 'real');
    const broken = report.broken.find((one) => one.invariant === invariant);
    if (broken) return [violationOf(report, broken)];
  }
  return [];
}

export function isHurried({ pace, lanes }: Runs): boolean {
  return pace === 'fast' || lanes > 1;
}

/**
 * Whether the suspects now pass at speed too. A run at real speed can teach the judge that a field follows the
 * clock, and then it was the judge that erred.
 */
export async function isJudgedAfresh(runs: Runs): Promise<boolean> {
  const { violations } = runs.findings;
  if (violations.length === 0 || violations.some(({ invariant }) => invariant !== 'no-wrong-write'))
    return false;
  for (const { schedule } of violations)
    if ((await runs.aside(schedule, runs.pace)).broken.length > 0) return false;
  return true;
}

/** Whether a command's clean run is the same with its waits skipped and its start warm. */
export async function isSameWhenFast(runs: Runs, clean: RunReport): Promise<boolean> {
  const isSame = (fast: RunReport): boolean =>
    claimsSuccess(fast) &&
    fast.broken.every(({ invariant }) => invariant === 'no-wrong-write') &&
    fast.conduct?.commits.length === clean.conduct?.commits.length &&
    unsteadyProblem(clean, fast) === undefined;
  if (!isSame(await runs.aside([], 'fast'))) return false;
  // The first warm start only shows which libraries to load ahead of the second.
  return runs.runner.timing?.().start !== 'warm' || isSame(await runs.aside([], 'fast'));
}
