import { realpathSync } from 'node:fs';
import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { shownPath } from '../config/files.ts';
import { errorCode, InputError } from '../errors.ts';
import { isRecord } from '../data.ts';
import { importAfresh } from './in-process/fresh-modules.ts';
import type { PodEnvironment } from './pod.ts';
import type { FunctionAgent, Scenario } from './scenario.ts';
import { asMistake } from './thrown.ts';
import { standInForFetch } from './transports/fetch.ts';

const ABOUT_CODE = /is not valid TypeScript|^The requested module|^Named export/;
const NO_KEYS =
  "It gets none of your keys: if it needs one, put a placeholder in the scenario's `env`, and import the agent inside `agent`.";

export function isModule(file: string): boolean {
  return /\.m?[jt]s$/.test(file);
}

type FunctionScenario = Scenario & { agent: FunctionAgent };

/**
 * Imports a file whose default export came from `defineScenario`. It runs that file, so only a worker does this.
 * Each pod imports it again, so that nothing in a module's variables outlives the pod.
 */
export async function importScenario(file: string): Promise<Scenario> {
  process.setSourceMapsEnabled(true);
  // V8 would keep every copy of a module in its cache, and go through them all to compile the next.
  setFlagsFromString('--no-compilation-cache');
  standInForFetch();
  register('./typescript-hooks.js', import.meta.url);
  const url = pathToFileURL(realpathSync(file)).href;
  const scenario = await load(url, file);
  const copies = new WeakMap<PodEnvironment, Scenario>();
  async function run(env: PodEnvironment): Promise<unknown> {
    const copy = scenarioIn(await importAfresh(url), file);
    copies.set(env, copy);
    return copy.agent.run(env);
  }
  return {
    ...scenario,
    agent: { ...scenario.agent, run },
    // An operator reaches a running pod, and so the variables of its own copy.
    halt: scenario.halt && ((env, ...rest) => (copies.get(env) ?? scenario).halt?.(env, ...rest)),
  };
}

async function load(url: string, file: string): Promise<FunctionScenario> {
  const module = await importAfresh(url).catch((error: unknown) => {
    // These messages name modules and exports, and never data.
    const isAboutCode =
      (error instanceof SyntaxError && ABOUT_CODE.test(error.message)) ||
      errorCode(error) === 'ERR_MODULE_NOT_FOUND';
    const cause = isAboutCode && error instanceof Error ? error : asMistake(error, 'Loading it');
    const keys = cause.cause ? ` ${NO_KEYS}` : '';
    throw new InputError(`${shownPath(file)}: ${cause.message}${keys}`);
  });
  return scenarioIn(module, file);
}

function scenarioIn(module: unknown, file: string): FunctionScenario {
  if (isRecord(module) && isScenario(module.default)) return module.default;
  throw new InputError(
    `${shownPath(file)}: this is not a scenario. End it with \`export default defineScenario({ … })\`.`,
  );
}

function isScenario(value: unknown): value is FunctionScenario {
  return isRecord(value) && isRecord(value.agent) && value.agent.kind === 'function';
}
