import { join } from 'node:path';
import { routesOf } from '../../../stubs/routes.ts';
import type { Pace } from '../../pods/time/pace.ts';
import type { History } from '../history.ts';
import { Judge } from '../judge.ts';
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
  const onOutput = showOutput ? process.stderr.write.bind(process.stderr) : undefined;
  const stage = await stageOf(scenario);
  let runs = 0;

  /** @param variation Marks a run that the judge makes for itself, whose output nobody asked to see. */
  function history(schedule: Schedule, pace?: Pace, variation?: number): Promise<History> {
    const folder = join(scratch, `run-${++runs}`);
    return stage.host(
      async (runtime) => {
        try {
          await scenario.reset?.();
        } catch (error) {
          throw asMistake(error, "The scenario's `reset`");
        }
        return new Run(scenario, runtime, schedule, {
          folder,
          onOutput: variation === undefined ? onOutput : undefined,
        }).perform();
      },
      pace,
      variation,
    );
  }

  const judge = new Judge(scenario, (variation) => history([], 'real', variation));

  async function run(schedule: Schedule, pace?: Pace): Promise<RunReport> {
    const judgement = await judge.judge(await history(schedule, pace), schedule, pace);
    return reportOf(judgement.run, judgement);
  }

  return {
    outline: {
      name,
      kind: agent.kind,
      faults: faultsOf(scenario),
      invariants: judge.invariantsOf().map((one) => one.name),
      routes: Object.entries(scenario.services()).flatMap(([service, stub]) =>
        routesOf(stub).map((route) => `${service} ${route.name}`),
      ),
      timeoutMs,
    },
    isolation: stage.isolation,
    timing: stage.timing,
    lanes,
    history,
    run,
    close: () => stage.close(),
  };
}

async function stageOf(scenario: Scenario): Promise<Stage> {
  const { agent } = scenario;
  return agent.kind === 'command'
    ? (await import('../stages/command-stage.ts')).commandStage(scenario, agent)
    : (await import('../stages/function-stage.ts')).functionStage(scenario, agent);
}
