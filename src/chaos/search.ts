import { withRunner } from './runners/index.ts';
import { readSchedule, saveSchedule, schedulesOf } from './saved-schedules.ts';
import { loadScenarioFile } from './scenario-file.ts';
import { isModule } from './scenario-module.ts';
import type { Scenario, ScenarioSource } from './scenario.ts';
import type { Exploration, ExploreOptions } from './search/exploration.ts';
import { Search } from './search/search.ts';

export type { Exploration, ExploreOptions, Violation } from './search/exploration.ts';

/** Searches for the smallest schedules of faults under which the agent breaks an invariant. */
export function explore(scenario: Scenario, options: ExploreOptions = {}): Promise<Exploration> {
  return search(scenario, options);
}

/**
 * Reads a scenario's file and its saved schedules. The result searches it, and saves what it finds.
 * @param only A schedule's file, to run in place of the search.
 */
export function prepareFile(
  file: string,
  schedulesFolder: string,
  only?: string,
): (options: ExploreOptions) => Promise<Exploration> {
  const scenario = isModule(file) ? { file } : loadScenarioFile(file);
  const saved = only ? [readSchedule(only)] : schedulesOf(file, schedulesFolder);
  return async (options) => {
    const result = await search(scenario, {
      ...options,
      saved: [...saved.map(({ schedule }) => schedule), ...(options.saved ?? [])],
      savedOnly: only !== undefined || options.savedOnly,
    });
    for (const violation of result.violations) {
      violation.file = only ?? saveSchedule({ name: result.name, file }, schedulesFolder, violation);
    }
    result.staleFiles = saved.flatMap((one) => (result.stale.includes(one.schedule) ? [one.file] : []));
    return result;
  };
}

/** Like `explore`, but a module may be given as its file, which only workers then import. */
export function search(scenario: Scenario | ScenarioSource, options: ExploreOptions): Promise<Exploration> {
  return withRunner(scenario, options, (runner) => new Search(runner, options).perform());
}
