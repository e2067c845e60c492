import { dirname } from 'node:path';
import { z } from 'zod';
import { effectOf } from '../../stubs/service.ts';
import { Argv, Duration, EnvName, FormatVersion, Text } from '../config/fields.ts';
import { notOneOf, type Problem, problem } from '../config/problems.ts';
import { readYamlFile, shownPath } from '../config/yaml-file.ts';
import { InputError } from '../errors.ts';
import { Name } from '../policy/names.ts';
import { startChild } from '../processes/child.ts';
import { allowlistedEnvironment } from '../processes/environment.ts';
import { findProgram, missingProgram } from '../processes/programs.ts';
import { FaultName } from './faults/index.ts';
import { startProcessPod } from './pods/process-pod.ts';
import type { Scenario } from './scenario.ts';
import { ServiceEntry, toService } from './service-file.ts';

const ScenarioFile = z.strictObject({
  version: FormatVersion,
  name: Name,
  agent: z.strictObject({
    command: Argv,
    env: z.record(EnvName, Text).default({}),
    passEnv: z.array(EnvName).default([]),
    reset: Argv.optional(),
    timeout: Duration.default(30_000),
  }),
  services: z.record(Name, ServiceEntry),
  expect: z.record(z.string(), z.int().min(0)).default({}),
  faults: z.array(FaultName).default([...FaultName.options]),
  holdFor: z
    .union(
      [z.literal('client').transform(() => Infinity), Duration],
      'must be a duration such as 1s, or client',
    )
    .default(1000),
});
type ScenarioFile = z.infer<typeof ScenarioFile>;

/**
 * Reads a YAML scenario, whose agent is a command.
 * @param extraEnv Variables that override the file's.
 */
export function loadScenarioFile(path: string, extraEnv: Record<string, string> = {}): Scenario {
  const cwd = dirname(path);
  const { name, agent, services, expect, faults, holdFor } = readYamlFile(path, ScenarioFile, (file) =>
    check(file, cwd),
  );
  const env = { ...allowlistedEnvironment(agent.passEnv), ...agent.env, ...extraEnv };
  return {
    name,
    services: () =>
      Object.fromEntries(Object.entries(services).map(([service, entry]) => [service, toService(entry)])),
    expect,
    faults,
    holdForMs: holdFor,
    timeoutMs: agent.timeout,
    transport: 'loopback',
    isolation: 'environment',
    async reset() {
      if (!agent.reset) return;
      const ending = await startChild(agent.reset, { cwd, env, timeoutMs: agent.timeout }).ended;
      if (ending.kind === 'exited' && ending.code === 0) return;
      throw new InputError(`${shownPath(path)}: agent.reset did not exit 0. Run it by hand to see why.`);
    },
    start: (podEnv) => startProcessPod(agent.command, cwd, { ...env, ...podEnv }),
  };
}

function check({ agent, services, expect }: ScenarioFile, cwd: string): Problem[] {
  const programs = (['command', 'reset'] as const).flatMap((key) => {
    const program = agent[key]?.[0];
    const isMissing = program !== undefined && !findProgram(program, cwd, agent.env.PATH);
    return isMissing ? [problem(['agent', key], missingProgram(program))] : [];
  });
  const writesOf = ({ routes }: ServiceEntry): string[] =>
    Object.entries(routes).flatMap(([key, route]) => (effectOf(key, route) === 'write' ? [key] : []));
  const writes = Object.entries(services).flatMap(([name, service]) =>
    writesOf(service).map((key) => `${name} ${key}`),
  );
  const lists = Object.entries(services).flatMap(([name, service]) =>
    Object.entries(service.routes).flatMap(([key, { list }]) =>
      list === undefined || writesOf(service).includes(list)
        ? []
        : [
            problem(
              ['services', name, 'routes', key, 'list'],
              notOneOf('write route', list, writesOf(service)),
            ),
          ],
    ),
  );
  const expectations = Object.keys(expect)
    .filter((key) => !writes.includes(key))
    .map((key) => problem(['expect', key], notOneOf('write route', key, writes)));
  return [...programs, ...lists, ...expectations];
}
