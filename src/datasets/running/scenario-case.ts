import { existsSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import { tracePlatform } from '../../../stubs/traces.ts';
import { claimsSuccess, wasCutOff } from '../../chaos/history.ts';
import { withRunner } from '../../chaos/runners/index.ts';
import type { Runner, RunReport } from '../../chaos/runners/runner.ts';
import { readSchedule } from '../../chaos/saved-schedules.ts';
import { loadScenarioFile } from '../../chaos/scenario-file.ts';
import { isModule } from '../../chaos/scenario-module.ts';
import type { Scenario, ScenarioSource } from '../../chaos/scenario.ts';
import { cleanRunProblem, cutOffProblem } from '../../chaos/search/inconclusive.ts';
import { shownPath } from '../../config/files.ts';
import { notOneOf } from '../../config/problems.ts';
import type { Project } from '../../config/project.ts';
import { InputError } from '../../errors.ts';
import type { CaseEvidence, Expectation, ScenarioRun } from '../case.ts';
import { brokenChecks, type Trial, trialOf } from './checks.ts';

type Routes = Pick<Expectation, 'mustCall' | 'mustNotCall'>;

/** A scenario's file as a case or a finding names it, the same in every checkout. */
export function pathInProject({ root }: Project, file: string): string {
  return relative(root, file).replaceAll(sep, '/');
}

/** @param env Variables for a command, on top of the file's. */
export function openScenario(file: string, env: Record<string, string> = {}): Scenario | ScenarioSource {
  if (!existsSync(file))
    throw new InputError(`The scenario ${shownPath(file)} is not there. Restore it, or name another.`);
  return isModule(file) ? { file } : loadScenarioFile(file, env);
}

/** What a saved schedule gives a case: the run, and the invariant that it broke. */
export function readFinding(project: Project, file: string): ScenarioRun & Pick<CaseEvidence, 'invariant'> {
  const { scenarioFile, schedule, invariant } = readSchedule(file);
  openScenario(scenarioFile);
  return {
    kind: 'scenario',
    scenario: pathInProject(project, scenarioFile),
    schedule: [...schedule],
    invariant,
  };
}

/** Runs a scenario once, under the case's schedule. */
export async function runScenarioCase(
  { root }: Project,
  run: ScenarioRun,
  expect: Expectation,
  env: Record<string, string>,
): Promise<Trial> {
  return withRunner(openScenario(resolve(root, run.scenario), env), { workers: 1 }, async (runner) => {
    checkRoutes(runner, expect);
    const report = await runner.run(run.schedule);
    const invariants = report.broken.map(({ invariant, advice }) => `${invariant} broke. ${advice}`);
    const problem = invariants.length === 0 ? problemWith(report, run, expect, runner) : undefined;
    if (problem) return { verdict: 'inconclusive', reasons: [problem] };
    return trialOf([
      ...invariants,
      ...brokenChecks(expect, {
        outcome: claimsSuccess(report) ? 'ok' : 'failed',
        output: {},
        called: new Set(report.sites.map(({ site }) => site.replace(/ #\d+$/, ''))),
        // The ledger knows these, and `no-repeated-write` has read it.
        writes: new Map(),
      }),
    ]);
  });
}

/** Refuses routes that the scenario lacks, without running its agent. */
export function checkRoutesOf({ root }: Project, run: ScenarioRun, routes: Routes): Promise<void> {
  return withRunner(openScenario(resolve(root, run.scenario)), { workers: 1 }, async (runner) =>
    checkRoutes(runner, routes),
  );
}

/** A misspelt route is never called, so a case that forbade it could not fail. */
function checkRoutes({ outline }: Runner, { mustCall, mustNotCall }: Routes): void {
  const known = [
    ...outline.routes,
    ...Object.keys(tracePlatform([]).routes).map((route) => `traces ${route}`),
  ];
  const unknown = [...mustCall, ...mustNotCall].find((route) => !known.includes(route));
  if (unknown !== undefined) throw new InputError(`The case ${notOneOf('route', unknown, known)}`);
}

function problemWith(
  report: RunReport,
  { schedule }: ScenarioRun,
  expect: Expectation,
  runner: Runner,
): string | undefined {
  if (wasCutOff(report.ending)) return cutOffProblem(report, runner);
  if (report.fired.length < schedule.length)
    return 'The agent no longer reaches a site of this schedule, so its fault never fired. Search again for a new case.';
  return schedule.length === 0 && expect.outcome === 'any' ? cleanRunProblem(report, runner) : undefined;
}
