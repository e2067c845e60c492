import { basename, join } from 'node:path';
import { schedulesFolder, schedulesOf } from '../../chaos/saved-schedules.ts';
import type { Scenario, ScenarioSource } from '../../chaos/scenario.ts';
import { type ExploreOptions, search } from '../../chaos/search.ts';
import { Checkpoint } from '../../chaos/search/checkpoint.ts';
import type { Project } from '../../config/project.ts';
import { PACKAGE_ROOT } from '../../package-root.ts';
import { isExplained } from '../../errors.ts';
import { sha256 } from '../../digest.ts';
import { Name } from '../../names.ts';
import { count } from '../../wording.ts';
import { openScenario, pathInProject } from '../running/scenario-case.ts';
import { checkpointsOf, type Progress, progressOf } from './progress.ts';
import type { SearchedScenario, Shard } from './shard.ts';
import { readSources, withOutputsMarked } from './sources.ts';
import { runSuites, type SuitePlan } from './suites.ts';

const OWN_CANARY = join(PACKAGE_ROOT, 'dist/src/datasets/nightly/canary.scenario.js');
const MAX_CALLS_KEPT = 200;
const CANARY_BUDGET_MS = 120_000;
/** More random schedules than any night can run, so that the budget is what ends a search. */
const ENDLESS = 1e12;
const NOTHING_RUN = {
  schedules: 0,
  exhaustiveTo: 0,
  complete: false,
  resumed: 0,
  standsFor: 0,
  leftOut: 0,
  restMs: 0,
};

export interface NightPlan {
  scenarios: string[];
  canary: string | undefined;
  suites: SuitePlan | undefined;
  shard: { index: number; count: number };
  seed: number;
  maxFaults: number | undefined;
  budgetMs: number;
  /** How far the night that this one resumes had come. */
  earlier: Progress | undefined;
}

/** One shard of a night: the canary, the suites for up to half of the budget, and the scenarios for the rest. */
export async function runNight(
  project: Project,
  plan: NightPlan,
  tell: (line: string) => void,
): Promise<{ shard: Shard; progress: Progress | undefined }> {
  const { shard, seed, maxFaults } = plan;
  const began = performance.now();
  const leftMs = (): number => Math.max(0, plan.budgetMs - (performance.now() - began));
  // Every file is read before anything runs, so a typo does not cost the night.
  const searchers = plan.scenarios.map((file) => searcherOf(project, file));
  const agents = searchers.map(({ opened }) => opened);
  const sources = readSources(project, agents);
  const checkpoints = checkpointsOf(plan.earlier, sources, tell);
  const searchCanary = searcherOf(project, plan.canary ?? OWN_CANARY).perform;

  // It is not split, since its one finding would fall to one shard and prove nothing of the others.
  const canary = await searchCanary({ seed, budgetMs: CANARY_BUDGET_MS });
  tell(`The canary was ${canary.violations.length > 0 ? 'caught' : 'NOT caught'}.`);

  const seedOfRound = (round: number): number => {
    const derived = Number.parseInt(sha256(`${seed} ${shard.index} ${round}`).slice(0, 7), 16);
    tell(`Suites, round ${round + 1}: FIREBREAK_SEED=${derived}`);
    return derived;
  };
  const suites =
    plan.suites &&
    (await runSuites(project, plan.suites, {
      budgetMs: leftMs() / (searchers.length > 0 ? 2 : 1),
      seedOfRound,
    }));

  const searches: SearchedScenario[] = [];
  for (const { scenario, perform } of searchers) {
    const checkpoint = checkpoints.get(scenario) ?? new Checkpoint();
    checkpoints.set(scenario, checkpoint);
    const budgetMs = leftMs() / (searchers.length - searches.length);
    const searched = await perform({ seed, shard, maxFaults, budgetMs, checkpoint, runs: ENDLESS });
    searches.push(searched);
    tell(
      `${searched.name}: ${count(searched.schedules, 'schedule')}, ${count(searched.violations.length, 'finding')}.`,
    );
  }
  const durationMs = Math.round(performance.now() - began);
  const after = readSources(project, agents);
  return {
    shard: { version: 1, ...shard, seed, durationMs, canary, searches, suites },
    progress: sources && after && progressOf(checkpoints, withOutputsMarked(sources, after)),
  };
}

interface Searcher {
  /** Its path in the project. */
  scenario: string;
  opened: Scenario | ScenarioSource;
  perform: (options: ExploreOptions) => Promise<SearchedScenario>;
}

function searcherOf(project: Project, file: string): Searcher {
  const opened = openScenario(file);
  const scenario = pathInProject(project, file);
  const saved = schedulesOf(file, schedulesFolder(project)).map(({ schedule }) => schedule);
  async function perform(options: ExploreOptions): Promise<SearchedScenario> {
    try {
      const result = await search(opened, { ...options, saved });
      const { name, schedules, exhaustiveTo, resumed, standsFor, restMs, verdict } = result;
      return {
        name,
        scenario,
        schedules,
        exhaustiveTo,
        complete: verdict === 'pass' && exhaustiveTo > 0 && exhaustiveTo === result.maxFaults,
        resumed,
        standsFor,
        leftOut: result.leftOut.exhaustive,
        restMs,
        doubt: result.reason,
        violations: result.violations.map(({ invariant, schedule, advice, sequence }) => ({
          invariant,
          schedule,
          advice,
          sequence: sequence.slice(0, MAX_CALLS_KEPT),
        })),
      };
    } catch (error) {
      if (!isExplained(error)) throw error;
      const name = Name.catch('scenario').parse(basename(file));
      return { ...NOTHING_RUN, name, scenario, doubt: error.message, violations: [] };
    }
  }
  return { scenario, opened, perform };
}
