import { basename, resolve } from 'node:path';
import { test } from 'vitest';
import { describeExploration } from './chaos/reports/text.ts';
import { schedulesFolder } from './chaos/saved-schedules.ts';
import type { Scenario } from './chaos/scenario.ts';
import { type Exploration, explore, type ExploreOptions, prepareFile } from './chaos/search.ts';
import { loadProject } from './config/project.ts';

const BUDGET_MS = 120_000;

/**
 * Declares a test that searches a scenario, and fails with the story of what it finds.
 * @param scenario From `defineScenario`, or a file's path. A file's findings are saved, and run first from then on.
 */
export function testScenario(scenario: Scenario | string, options: ExploreOptions = {}): void {
  const name = typeof scenario === 'string' ? basename(scenario) : scenario.name;
  // The budget and the scenario's own timeout bound the search, so Vitest's timeout is switched off.
  test(`${name} holds under faults`, { timeout: 0, concurrent: false }, async ({ expect }) => {
    const result = await search(scenario, { budgetMs: BUDGET_MS, ...options });
    const story = describeExploration(result).join('\n');
    // Vitest shows nothing of a test that passes, and this pass vouches for less than it seems to.
    if (result.verdict === 'pass' && !result.complete) console.warn(story);
    expect(result.verdict, `\n${story}\n`).toBe('pass');
  });
}

function search(scenario: Scenario | string, options: ExploreOptions): Promise<Exploration> {
  if (typeof scenario !== 'string') return explore(scenario, options);
  return prepareFile(resolve(scenario), schedulesFolder(loadProject()))(options);
}
