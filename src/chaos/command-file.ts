// What a scenario's file and a drill's agent file share: a command, and the services around it.
import { existsSync, statSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import type { z } from 'zod';
import { type Problem, problem } from '../config/problems.ts';
import { PACKAGE_ROOT } from '../package-root.ts';
import { findProgram, missingProgram } from '../pods/programs.ts';
import type { IsolationSetting } from '../pods/sandbox/sandboxes.ts';
import type { CommandAgent } from './command-agent.ts';
import { type Forward, ForwardAddress } from './network/forwards.ts';
import { checkAddresses } from './network/origins.ts';
import { ServiceEntry } from './service-file.ts';

const INTERPRETER = /(^|\/)(node|tsx|python[\d.]*|ruby|sh|bash)$/;
const SCRIPT = /^[\w./][^\s$]*\.([cm]?[jt]s|py|rb|sh)$/;

/** A stub, or with `forward` a server of the user's own. */
export const PodServiceEntry = ServiceEntry.extend({ forward: ForwardAddress.optional() });
type Services<Entry = z.infer<typeof PodServiceEntry>> = Record<string, Entry>;

interface CommandFile extends Pick<CommandAgent, 'command' | 'env' | 'ready' | 'job' | 'caFiles'> {
  services: Services;
  isolation: 'auto' | 'none';
}

export function stubsIn<Entry extends Services[string]>(services: Services<Entry>): [string, Entry][] {
  return Object.entries(services).filter(([, { forward }]) => !forward);
}

export function forwardsIn(services: Services): Forward[] {
  return Object.values(services).flatMap(({ forward, env }) => (forward ? [{ ...forward, env }] : []));
}

/** What Firebreak ships runs with no seal where there is none, unless it would then call a real address. */
export function isolationOf(
  path: string,
  { isolation, services }: Pick<CommandFile, 'isolation' | 'services'>,
): IsolationSetting {
  const isShipped = ['scenarios', 'examples'].some((folder) =>
    resolve(path).startsWith(join(PACKAGE_ROOT, folder, sep)),
  );
  const isHarmless = isShipped && Object.values(services).every(({ origin }) => origin === undefined);
  return isolation === 'auto' && isHarmless ? 'optional' : isolation;
}

/** @param at Where the command's own keys are in the file. */
export function checkCommand(file: CommandFile, at: string[], cwd: string): Problem[] {
  const { command, env, ready, job, caFiles = [], services, isolation } = file;
  const missingFiles = caFiles.flatMap((caFile, index) =>
    statSync(resolve(cwd, caFile), { throwIfNoEntry: false })?.isFile()
      ? []
      : [problem([...at, 'caFiles', index], `names "${caFile}", and there is no such file`)],
  );
  const stubbedForwards = Object.entries(services).flatMap(
    ([name, { forward, origin, routes, script, faults }]) =>
      forward && (origin ?? script ?? faults ?? Object.keys(routes)[0])
        ? [problem(['services', name], 'has `forward`, so it is no stub, and takes only `env` beside that')]
        : [],
  );
  return [
    ...checkProgram(command, [...at, 'command'], { cwd, env }),
    ...checkProgram(job && 'command' in job ? job.command : undefined, [...at, 'job', 'command'], {
      cwd,
      env,
    }),
    ...(job && 'request' in job && !ready
      ? [problem([...at, 'job'], 'is a request, so `ready: { port: PORT }` must say where to send it')]
      : []),
    ...missingFiles,
    ...stubbedForwards,
    ...checkAddresses(services, { isSealed: isolation !== 'none', ownPort: ready?.port }),
  ];
}

export function checkProgram(
  [program, script = '']: readonly string[] = [],
  at: string[],
  { cwd, env }: Pick<CommandAgent, 'cwd' | 'env'>,
): Problem[] {
  if (program === undefined) return [];
  if (!findProgram(program, cwd, env.PATH)) return [problem(at, missingProgram(program))];
  return INTERPRETER.test(program) && SCRIPT.test(script) && !existsSync(resolve(cwd, script))
    ? [
        problem(
          at,
          `names "${script}", and there is no such file. Give its path from the folder that it runs in`,
        ),
      ]
    : [];
}
