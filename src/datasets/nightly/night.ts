import { basename, join } from 'node:path';
import { schedulesFolder, schedulesOf } from '../../chaos/saved-schedules.ts';
import { type ExploreOptions, search } from '../../chaos/search.ts';
import type { Project } from '../../config/project.ts';
import { PACKAGE_ROOT } from '../../config/shipped.ts';
import { isExplained } from '../../errors.ts';
import { sha256 } from '../../digest.ts';
import { Name } from '../../names.ts';
import { count } from '../../wording.ts';
import { openScenario, pathInProject } from '../running/scenario-case.ts';
import type { SearchedScenario, Shard } from './shard.ts';
import { runSuites, type SuitePlan } from './suites.ts';

const OWN_CANARY = join(PACKAGE_ROOT, 'dist/src/datasets/nightly/canary.scenario.js');
const CANARY_BUDGET_MS = 120_000;
/** More random schedules than any night can run, so that the budget is what ends a search. */
const ENDLESS = 1e12;

export interface NightPlan {
  scenarios: string[];
  canary: string | undefined;
  suites: SuitePlan | undefined;
  shard: { index: number; count: number };
  seed: number;
  maxFaults: number | undefined;
  budgetMs: number;
}

/** One shard of a night: the canary, the suites for up to half of the budget, and the scenarios for the rest. */
export async function runNight(
  project: Project,
  plan: NightPlan,
  tell: (line: string) => void,
): Promise<Shard> {
  const { shard, seed, maxFaults } = plan;
  const began = performance.now();
  const leftMs = (): number => Math.max(0, plan.budgetMs - (performance.now() - began));
  // Every file is read before anything runs, so a typo does not cost the night.
  const searchers = plan.scenarios.map((file) => searcherOf(project, file));
  const searchCanary = searcherOf(project, plan.canary ?? OWN_CANARY);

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
  for (const searcher of searchers) {
    const budgetMs = leftMs() / (searchers.length - searches.length);
    const searched = await searcher({ seed, shard, maxFaults, budgetMs, runs: ENDLESS });
    searches.push(searched);
    tell(
      `${searched.name}: ${count(searched.schedules, 'schedule')}, ${count(searched.violations.length, 'finding')}.`,
    );
  }
  return {
    version: 1,
    ...shard,
    seed,
    durationMs: Math.round(performance.now() - began),
    canary,
    searches,
    suites,
  };
}

function searcherOf(project: Project, file: string): (options: ExploreOptions) => Promise<SearchedScenario> {
  const opened = openScenario(file);
  const scenario = pathInProject(project, file);
  const saved = schedulesOf(file, schedulesFolder(project)).map(({ schedule }) => schedule);
  return async (options) => {
    try {
      const { name, schedules, exhaustiveTo, reason, violations } = await search(opened, {
        ...options,
        saved,
      });
      const found = violations.map(({ invariant, schedule, advice }) => ({ invariant, schedule, advice }));
      return { name, scenario, schedules, exhaustiveTo, doubt: reason, violations: found };
    } catch (error) {
      if (!isExplained(error)) throw error;
      const name = Name.catch('scenario').parse(basename(file));
      return { name, scenario, schedules: 0, exhaustiveTo: 0, doubt: error.message, violations: [] };
    }
  };
}
