import { register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { shownPath } from '../config/files.ts';
import { errorCode, InputError } from '../errors.ts';
import { isRecord } from '../data.ts';
import type { Scenario } from './scenario.ts';
import { asMistake } from './thrown.ts';
import { standInForFetch } from './transports/fetch.ts';

const ABOUT_CODE = /is not valid TypeScript|^The requested module|^Named export/;
const NO_KEYS =
  "It gets none of your keys: if it needs one, put a placeholder in the scenario's `env`, and import the agent inside `agent`.";

export function isModule(file: string): boolean {
  return /\.m?[jt]s$/.test(file);
}

/** Imports a file whose default export came from `defineScenario`. It runs that file, so only a worker does this. */
export async function importScenario(file: string): Promise<Scenario> {
  process.setSourceMapsEnabled(true);
  standInForFetch();
  register('./typescript-hooks.js', import.meta.url);
  const module: { default?: unknown } = await import(pathToFileURL(file).href).catch((error: unknown) => {
    // These messages name modules and exports, and never data.
    const isAboutCode =
      (error instanceof SyntaxError && ABOUT_CODE.test(error.message)) ||
      errorCode(error) === 'ERR_MODULE_NOT_FOUND';
    const cause = isAboutCode && error instanceof Error ? error : asMistake(error, 'Loading it');
    const keys = cause.cause ? ` ${NO_KEYS}` : '';
    throw new InputError(`${shownPath(file)}: ${cause.message}${keys}`);
  });
  if (isScenario(module.default)) return module.default;
  throw new InputError(
    `${shownPath(file)}: this is not a scenario. End it with \`export default defineScenario({ … })\`.`,
  );
}

function isScenario(value: unknown): value is Scenario {
  return isRecord(value) && isRecord(value.agent) && value.agent.kind === 'function';
}
