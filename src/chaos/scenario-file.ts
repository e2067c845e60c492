import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { Argv, Duration, EnvName, FormatVersion, Text } from '../config/fields.ts';
import { shownPath } from '../config/files.ts';
import { type Problem, problem } from '../config/problems.ts';
import { readYamlFile } from '../config/yaml-file.ts';
import { InputError } from '../errors.ts';
import { Name } from '../names.ts';
import { startChild } from '../pods/child.ts';
import { allowlistedEnvironment } from '../pods/environment.ts';
import { findProgram, missingProgram } from '../pods/programs.ts';
import type { PodEnvironment } from './pod.ts';
import { expand, namesIn } from '../template.ts';
import { crossCheck, HoldFor, type Scenario, SHARED_KEYS } from './scenario.ts';
import { checkService, ServiceEntry, toService } from './service-file.ts';

const INTERPRETER = /(^|\/)(node|tsx|python[\d.]*|ruby|sh|bash)$/;
const SCRIPT = /^[\w./][^\s$]*\.([cm]?[jt]s|py|rb|sh)$/;

const Halt = z
  .strictObject({ file: z.string().min(1).optional(), command: Argv.optional() })
  .refine(({ file, command }) => !file !== !command, 'must have either a `file` or a `command`');

export const ScenarioFile = z.strictObject({
  version: FormatVersion,
  ...SHARED_KEYS,
  agent: z.strictObject({
    command: Argv,
    env: z.record(EnvName, Text).default({}),
    passEnv: z.array(EnvName).default([]),
    reset: Argv.optional(),
    timeout: Duration.default(30_000),
  }),
  services: z.record(Name, ServiceEntry),
  halt: Halt.optional(),
  holdFor: HoldFor.default(1000),
  isolation: z.enum(['auto', 'none']).default('auto'),
});
type ScenarioFile = z.infer<typeof ScenarioFile>;

/**
 * Reads a YAML scenario, whose agent is a command.
 * @param extraEnv Variables that override the file's.
 */
export function loadScenarioFile(path: string, extraEnv: Record<string, string> = {}): Scenario {
  const build = (file: ScenarioFile): Scenario => toScenario(file, resolve(path), extraEnv);
  return build(
    readYamlFile(path, ScenarioFile, (file) => [
      ...checkPrograms(file, dirname(path)),
      ...Object.entries(file.services).flatMap(([name, service]) => checkService(name, service)),
      ...crossCheck(build(file)),
    ]),
  );
}

function toScenario(file: ScenarioFile, path: string, extraEnv: Record<string, string>): Scenario {
  const { version: _version, agent, services, halt, holdFor, isolation, ...shared } = file;
  const cwd = dirname(path);
  const env = { ...allowlistedEnvironment(agent.passEnv), ...agent.env, ...extraEnv };
  // A halt file outside the run's own folders would still be there for the next run.
  const isInRunFolder = namesIn(halt?.file ?? '').some(
    (name) => name === 'EMPTY_DIR' || name === 'VOLUME_DIR',
  );
  const lastingHalt = isInRunFolder ? undefined : halt?.file;
  const lastingFlags: string[] = [];

  async function runCommand(key: string, argv: string[], podEnv: PodEnvironment = {}): Promise<void> {
    const words = argv.map((word) => expand(word, podEnv));
    const ending = await startChild(words, { cwd, env: { ...env, ...podEnv }, timeoutMs: agent.timeout })
      .ended;
    if (ending.kind === 'exited' && ending.code === 0) return;
    throw new InputError(
      `${shownPath(path)}: ${key} did not exit 0. Run it by hand to see why. If it needs the network, set \`isolation: none\`.`,
    );
  }

  return {
    ...shared,
    agent: {
      kind: 'command',
      command: agent.command,
      cwd,
      env,
      isolation,
      sharesState: agent.reset !== undefined || lastingHalt !== undefined,
      source: { file: path, extraEnv },
    },
    services: () =>
      Object.fromEntries(Object.entries(services).map(([name, entry]) => [name, toService(entry)])),
    holdForMs: holdFor,
    timeoutMs: agent.timeout,
    reset: () => agent.reset && runCommand('agent.reset', agent.reset),
    tidy: () => lastingFlags.splice(0).forEach((flag) => rmSync(flag, { force: true })),
    halt:
      halt &&
      (async (podEnv) => {
        if (halt.command) return runCommand('halt.command', halt.command, podEnv);
        const flag = resolve(cwd, expand(halt.file ?? '', podEnv));
        mkdirSync(dirname(flag), { recursive: true });
        if (existsSync(flag)) return;
        writeFileSync(flag, '');
        if (lastingHalt) lastingFlags.push(flag);
      }),
  };
}

function checkPrograms({ agent, halt }: ScenarioFile, cwd: string): Problem[] {
  const commands = [
    { path: ['agent', 'command'], argv: agent.command },
    { path: ['agent', 'reset'], argv: agent.reset },
    { path: ['halt', 'command'], argv: halt?.command },
  ];
  return commands.flatMap(({ path, argv: [program, script = ''] = [] }) => {
    if (program === undefined) return [];
    if (!findProgram(program, cwd, agent.env.PATH)) return [problem(path, missingProgram(program))];
    return INTERPRETER.test(program) && SCRIPT.test(script) && !existsSync(resolve(cwd, script))
      ? [
          problem(
            path,
            `names "${script}", and there is no such file. Give its path from the scenario's folder`,
          ),
        ]
      : [];
  });
}
