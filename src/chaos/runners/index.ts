import { availableParallelism } from 'node:os';
import { withScratchFolder } from '../../pods/scratch.ts';
import type { Scenario, ScenarioSource } from '../scenario.ts';
import { localRunner } from './local-runner.ts';
import type { Runner, RunnerOptions } from './runner.ts';
import { workerPool } from './worker-pool.ts';

/** Lends out the best runner that a scenario can have here. A module is given as its source, and not imported. */
export function withRunner<T>(
  scenario: Scenario | ScenarioSource,
  options: RunnerOptions,
  use: (runner: Runner) => Promise<T>,
): Promise<T> {
  return withScratchFolder(async (scratch) => {
    const runner = await open(scenario, scratch, options);
    return use(runner).finally(() => runner.close());
  });
}

function open(
  scenario: Scenario | ScenarioSource,
  scratch: string,
  { workers, showOutput }: RunnerOptions,
): Promise<Runner> {
  const cores = availableParallelism();
  if (!('agent' in scenario)) return workerPool({ source: scenario, scratch, showOutput }, workers ?? cores);
  const { agent } = scenario;
  if (agent.kind === 'function') return localRunner(scenario, { scratch, showOutput, lanes: 1 });
  // Runs could meet at a port where pods have no network of their own.
  const mayMeet = agent.isolation === 'none' || (agent.ready && process.platform !== 'linux');
  const lanes = agent.sharesState ? 1 : (workers ?? (mayMeet ? 1 : 4 * cores));
  return localRunner(scenario, { scratch, showOutput, lanes });
}
