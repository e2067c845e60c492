import { z } from 'zod';
import { Field } from '../../stubs/fields.ts';
import { IdempotencyEntry } from '../../stubs/idempotency.ts';
import { writesOf } from '../../stubs/routes.ts';
import type { AnyStub } from '../../stubs/stub.ts';
import { TraceRight } from '../../stubs/traces.ts';
import { Duration, EnvName } from '../config/fields.ts';
import { notOneOf, parse, parseOrThrow, type Problem, problem } from '../config/problems.ts';
import { InputError } from '../errors.ts';
import { Name } from '../names.ts';
import type { CommandAgent } from './command-agent.ts';
import { FaultName, FAULTS } from './faults/index.ts';
import type { Pod, PodEnvironment } from './pod.ts';

/** A stub, and how the agent finds it. */
export type ScenarioService = AnyStub & {
  /** The variable that holds its address. */
  env?: string | undefined;
  /** The address that is built into the agent's client, such as `https://payments.example`. */
  origin?: string | undefined;
  /** Narrows the scenario's faults, for calls to this service. */
  faults?: FaultName[] | undefined;
};

/** An agent in this process, handed what it also finds in `process.env`. Returning claims success; throwing is giving up honestly. */
export type AgentFunction = (env: PodEnvironment) => unknown;

export interface FunctionAgent {
  kind: 'function';
  run: AgentFunction;
  env: Record<string, string>;
  transport: 'fetch' | 'msw' | 'nock';
}

/** A module that holds a scenario, which only workers import. */
export interface ScenarioSource {
  file: string;
}

/** The keys that a YAML scenario and `defineScenario` share. */
export const SHARED_KEYS = {
  name: Name,
  expect: z
    .record(
      z.string(),
      z.union(
        [z.int().min(0), z.array(z.record(Field, z.json()))],
        'must be a number of writes, or a list with the fields of each, such as [{ body.channel: C1 }]',
      ),
    )
    .optional(),
  modelMayGiveUp: z.boolean().default(false),
  secrets: z.record(EnvName, z.array(z.string())).default({}),
  traces: z
    .strictObject({
      agentMay: z.array(TraceRight),
      env: EnvName.default('TRACES_URL'),
      keyEnv: EnvName.default('TRACES_KEY'),
    })
    .optional(),
  recording: z
    .string()
    .regex(/^\$\(VOLUME_DIR\)\/./, 'must be a file in $(VOLUME_DIR), so that each run has its own')
    .optional(),
  faults: z.array(FaultName).optional(),
};
type Shared = z.infer<z.ZodObject<typeof SHARED_KEYS>>;

export const HoldFor = z.union(
  [z.literal('client').transform(() => Infinity), Duration],
  'must be a duration such as 1s, or client',
);

/** An agent with its stubs, whether it came from a YAML file or from `defineScenario`. */
export interface Scenario extends Shared {
  agent: FunctionAgent | CommandAgent;
  /** Makes the stubs afresh for each run. */
  services(): Record<string, ScenarioService>;
  holdForMs: number;
  /** How much real time the agent may take. */
  timeoutMs: number;
  halt?: ((env: PodEnvironment, pod: Pod) => unknown) | undefined;
  reset?: (() => unknown) | undefined;
  /** Removes what Firebreak itself left outside the run's folders, after each run. */
  tidy?: () => void;
}

export interface ScenarioDefinition extends Pick<Scenario, 'name' | 'services'> {
  agent: AgentFunction;
  /** More variables for the agent, which inherits only PATH, HOME and the locale. */
  env?: Record<string, string>;
  /** For each `service METHOD /route`, the writes of a success: how many, or the fields of each. Default: those of the clean run. */
  expect?: Record<string, number | Record<string, unknown>[]>;
  /** A person reads the model's answer, so a run in which it says that it gave up claims no success. */
  modelMayGiveUp?: boolean;
  /** Default: all that apply. */
  faults?: FaultName[];
  /** Variables that get a marker, each with the services that it may reach. */
  secrets?: Record<string, string[]>;
  /** Adds a trace platform, and says what the agent's key may do there. */
  traces?: { agentMay: TraceRight[]; env?: string; keyEnv?: string };
  /** Where a guarded agent writes its events, such as `$(VOLUME_DIR)/events.jsonl`. Default: the file in `FIREBREAK_EVENTS`, if it writes there. */
  recording?: string;
  /** What an operator does to stop the agent. */
  halt?: (env: PodEnvironment) => unknown;
  /** Clears state that the agent keeps outside its folders, before each run. */
  reset?: () => unknown;
  /** Default: `fetch`. A client built on `node:http` needs `msw` or `nock`. */
  transport?: FunctionAgent['transport'];
  /** How long a held call stays open, in virtual time. Default: `15m`, which outlasts most clients. */
  holdFor?: string;
  /** How long one run may take, in real time. Default: `30s`. */
  timeout?: string;
}

const Callback = z.custom((value) => typeof value === 'function', 'must be a function');

const Definition = z.strictObject({
  ...SHARED_KEYS,
  services: Callback,
  agent: Callback,
  env: z.record(EnvName, z.string()).default({}),
  halt: Callback.optional(),
  reset: Callback.optional(),
  transport: z.enum(['fetch', 'msw', 'nock']).default('fetch'),
  holdFor: HoldFor.default(15 * 60_000),
  timeout: Duration.default(30_000),
});

/** A scenario whose agent is a function in this process, on virtual time. */
export function defineScenario(definition: ScenarioDefinition): Scenario {
  const { transport, env, holdFor, timeout, ...shared } = parseOrThrow(Definition, definition, 'scenario');
  const { services, halt, reset, agent: run } = definition;
  const agent = { kind: 'function', run, env, transport } as const;
  const scenario = { ...shared, agent, services, halt, reset, holdForMs: holdFor, timeoutMs: timeout };
  const problems = crossCheck(scenario);
  if (problems.length > 0)
    throw new InputError(problems.map(({ message }) => `scenario.${message}`).join('\n'));
  return scenario;
}

const ServiceSettings = z.object({ idempotency: IdempotencyEntry.optional(), faults: SHARED_KEYS.faults });

/** Finds the names in a scenario that nothing else in it declares. */
export function crossCheck(scenario: Scenario): Problem[] {
  const services = scenario.services();
  const names = Object.keys(services);
  const writes = Object.entries(services).flatMap(([name, stub]) =>
    writesOf(stub).map((key) => `${name} ${key}`),
  );
  const unreachable = Object.entries(services).flatMap(([name, { env, origin }]) =>
    env === undefined && origin === undefined
      ? [problem(['services', name], 'needs an `env` or an `origin`')]
      : [],
  );
  const expectations = Object.keys(scenario.expect ?? {})
    .filter((key) => !writes.includes(key))
    .map((key) => problem(['expect', key], notOneOf('write route', key, writes)));
  const secrets = Object.entries(scenario.secrets).flatMap(([secret, allowed]) =>
    allowed
      .filter((name) => !names.includes(name))
      .map((name) => problem(['secrets', secret], notOneOf('service', name, names))),
  );
  const faults = (scenario.faults ?? []).flatMap((fault, index) => {
    const { needs } = FAULTS[fault];
    return needs && !scenario[needs]
      ? [problem(['faults', index], `needs the scenario to have a \`${needs}\` key`)]
      : [];
  });
  const settings = Object.entries(services).flatMap(([name, { idempotency, faults: own }]) => {
    const parsed = parse(ServiceSettings, { idempotency, faults: own }, ['services', name]);
    return parsed.ok ? [] : parsed.problems;
  });
  const isTaken = scenario.traces && names.includes('traces');
  const taken = isTaken
    ? [problem(['services', 'traces'], 'has the name of the trace platform. Rename it')]
    : [];
  return [...unreachable, ...expectations, ...secrets, ...faults, ...settings, ...taken];
}

/** The faults that the scenario names, or else all that it can take, mildest first. */
export function faultsOf(scenario: Scenario): FaultName[] {
  return FaultName.options.filter((fault) => {
    const { needs } = FAULTS[fault];
    return scenario.faults?.includes(fault) ?? (!needs || scenario[needs] !== undefined);
  });
}
