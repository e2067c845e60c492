import type { Stub } from '../../stubs/stub.ts';
import { Duration } from '../config/fields.ts';
import { parseOrThrow } from '../config/problems.ts';
import { Name } from '../policy/names.ts';
import { FaultName } from './faults/index.ts';
import { type AgentFunction, startFunctionPod } from './pods/function-pod.ts';
import type { Pod, PodEnvironment } from './pods/pod.ts';
import type { TransportName } from './transports/index.ts';

/** A stub, and the variable in which the agent finds its address. */
export type ScenarioService = Stub & { env: string };

/** An agent with its stubs, whether it came from a YAML file or from `defineScenario`. */
export interface Scenario {
  name: string;
  /** Makes the stubs afresh for each run. */
  services(): Record<string, ScenarioService>;
  /** Distinct writes for each `service METHOD /route`: exactly this many on success, and never more. */
  expect: Record<string, number>;
  faults: readonly FaultName[];
  holdForMs: number;
  /** How long one pod may live. */
  timeoutMs: number;
  transport: TransportName;
  /** What keeps the agent from the real world. */
  isolation: 'environment' | 'interception';
  reset?(): Promise<void>;
  start(env: PodEnvironment): Pod;
}

export interface ScenarioDefinition extends Pick<Scenario, 'name' | 'services'> {
  agent: AgentFunction;
  expect?: Scenario['expect'];
  /** Default: all of them. */
  faults?: FaultName[];
  /** Default: `msw`. */
  transport?: TransportName;
  /** How long a held call stays open. Default: `10ms`. */
  holdFor?: string;
}

/** A scenario whose agent is a function in this process. */
export function defineScenario(definition: ScenarioDefinition): Scenario {
  const {
    name,
    services,
    agent,
    expect = {},
    faults = FaultName.options,
    transport = 'msw',
    holdFor = '10ms',
  } = definition;
  return {
    name: parseOrThrow(Name, name, 'name'),
    services,
    expect,
    faults: parseOrThrow(FaultName.array(), faults, 'faults'),
    holdForMs: parseOrThrow(Duration, holdFor, 'holdFor'),
    timeoutMs: 30_000,
    transport,
    isolation: 'interception',
    start: (env) => startFunctionPod(agent, env),
  };
}
