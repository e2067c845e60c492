import { join } from 'node:path';
import { routesOf } from '../../../stubs/routes.ts';
import type { History } from '../history.ts';
import { INVARIANTS } from '../invariants/index.ts';
import type { Invariant } from '../invariants/invariant.ts';
import { Run } from '../run.ts';
import { faultsOf, type Scenario } from '../scenario.ts';
import type { Schedule } from '../schedule.ts';
import type { Stage } from '../stages/stage.ts';
import { asMistake } from '../thrown.ts';
import { reportOf } from './report.ts';
import type { Runner, RunReport } from './runner.ts';

export interface LocalRunner extends Runner {
  history(schedule: Schedule): Promise<History>;
}

/** Runs a scenario from this process, keeping each run's folders under `scratch`. */
export async function localRunner(
  scenario: Scenario,
  { scratch, lanes, showOutput }: { scratch: string; lanes: number; showOutput?: boolean | undefined },
): Promise<LocalRunner> {
  const { name, agent, timeoutMs } = scenario;
  const invariantsOf = (run?: History): Invariant[] =>
    INVARIANTS.filter((invariant) => invariant.appliesTo?.(scenario, run) ?? true);
  const onOutput = showOutput ? process.stderr.write.bind(process.stderr) : undefined;
  const stage = await stageOf(scenario);
  let runs = 0;

  function history(schedule: Schedule): Promise<History> {
    const folder = join(scratch, `run-${++runs}`);
    return stage.host(async (runtime) => {
      try {
        await scenario.reset?.();
      } catch (error) {
        throw asMistake(error, "The scenario's `reset`");
      }
      return new Run(scenario, runtime, schedule, { folder, onOutput }).perform();
    });
  }

  function judge(run: History): RunReport {
    const invariants = invariantsOf(run);
    const broken = invariants.flatMap((invariant) => {
      const advice = invariant.check(run, scenario);
      return advice === undefined ? [] : [{ invariant: invariant.name, advice }];
    });
    return reportOf(run, { checked: invariants.map((one) => one.name), broken });
  }

  return {
    outline: {
      name,
      kind: agent.kind,
      faults: faultsOf(scenario),
      invariants: invariantsOf().map((one) => one.name),
      routes: Object.entries(scenario.services()).flatMap(([service, stub]) =>
        routesOf(stub).map((route) => `${service} ${route.name}`),
      ),
      timeoutMs,
    },
    isolation: agent.kind === 'function' ? 'sockets' : 'environment',
    lanes,
    history,
    run: (schedule) => history(schedule).then(judge),
    close: () => stage.close(),
  };
}

async function stageOf(scenario: Scenario): Promise<Stage> {
  const { agent } = scenario;
  return agent.kind === 'command'
    ? (await import('../stages/command-stage.ts')).commandStage(scenario, agent)
    : (await import('../stages/function-stage.ts')).functionStage(scenario, agent);
}
