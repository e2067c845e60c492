import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { Argv, Duration, EnvName, FormatVersion, Text } from '../config/fields.ts';
import { shownPath } from '../config/files.ts';
import { readYamlFile } from '../config/yaml-file.ts';
import { Name } from '../names.ts';
import { allowlistedEnvironment } from '../pods/environment.ts';
import { expand, namesIn } from '../template.ts';
import { IsolationKey, JOB_KEYS, mustSucceed } from './command-agent.ts';
import {
  checkCommand,
  checkProgram,
  forwardsIn,
  isolationOf,
  PodServiceEntry,
  stubsIn,
} from './command-file.ts';
import { crossCheck, HoldFor, type Scenario, SHARED_KEYS } from './scenario.ts';
import { checkGateway, commandOf, GatewayKey } from './scenario-gateway.ts';
import { checkService, toService } from './service-file.ts';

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
    ...JOB_KEYS,
    reset: Argv.optional(),
    timeout: Duration.default(30_000),
  }),
  gateway: GatewayKey.optional(),
  services: z.record(Name, PodServiceEntry),
  verify: Argv.optional(),
  halt: Halt.optional(),
  holdFor: HoldFor.default(1000),
  isolation: IsolationKey,
});
export type ScenarioFile = z.infer<typeof ScenarioFile>;

/**
 * Reads a YAML scenario, whose agent is a command.
 * @param extraEnv Variables that override the file's.
 */
export function loadScenarioFile(path: string, extraEnv: Record<string, string> = {}): Scenario {
  const build = (file: ScenarioFile): Scenario => toScenario(file, resolve(path), extraEnv);
  return build(
    readYamlFile(path, ScenarioFile, (file) => {
      const { agent, halt, verify, services } = file;
      const place = { cwd: dirname(path), env: agent.env };
      return [
        ...checkCommand({ ...file, ...agent }, ['agent'], place.cwd),
        ...checkProgram(agent.reset, ['agent', 'reset'], place),
        ...checkProgram(halt?.command, ['halt', 'command'], place),
        ...checkProgram(verify, ['verify'], place),
        ...stubsIn(services).flatMap(([name, service]) => checkService(name, service)),
        ...checkGateway(file, place.cwd),
        ...crossCheck(build(file)),
      ];
    }),
  );
}

function toScenario(file: ScenarioFile, path: string, extraEnv: Record<string, string> = {}): Scenario {
  const {
    version: _version,
    gateway: _gateway,
    agent,
    services,
    halt,
    holdFor,
    isolation,
    verify,
    ...shared
  } = file;
  const cwd = dirname(path);
  const env = { ...allowlistedEnvironment(agent.passEnv), ...agent.env, ...extraEnv };
  // A halt file outside the run's own folders would still be there for the next run.
  const isInRunFolder = namesIn(halt?.file ?? '').some(
    (name) => name === 'EMPTY_DIR' || name === 'VOLUME_DIR',
  );
  const lastingHalt = isInRunFolder ? undefined : halt?.file;
  const lastingFlags: string[] = [];

  const forwards = forwardsIn(services);

  return {
    ...shared,
    agent: {
      kind: 'command',
      command: commandOf(file, cwd),
      cwd,
      env,
      file: shownPath(path),
      isolation: isolationOf(path, { isolation, services }),
      sharesState: agent.reset !== undefined || lastingHalt !== undefined || forwards.length > 0,
      ready: agent.ready,
      job: agent.job,
      settleMs: agent.settle,
      forwards,
      caFiles: agent.caFiles.map((caFile) => resolve(cwd, caFile)),
      reset: agent.reset,
      verify,
    },
    services: () =>
      Object.fromEntries(stubsIn(services).map(([name, entry]) => [name, toService(entry, cwd)])),
    holdForMs: holdFor,
    timeoutMs: agent.timeout,
    tidy: () => lastingFlags.splice(0).forEach((flag) => rmSync(flag, { force: true })),
    halt:
      halt &&
      (async (podEnv, pod) => {
        if (halt.command && pod.exec) {
          const ending = await pod.exec(halt.command);
          // It ends with its pod, which then needs no halt.
          return ending.kind === 'killed' ? undefined : mustSucceed(shownPath(path), 'halt.command', ending);
        }
        const flag = resolve(cwd, expand(halt.file ?? '', podEnv));
        mkdirSync(dirname(flag), { recursive: true });
        if (existsSync(flag)) return;
        writeFileSync(flag, '');
        if (lastingHalt) lastingFlags.push(flag);
      }),
  };
}
