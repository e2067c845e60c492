import { existsSync } from 'node:fs';
import { register } from 'node:module';
import { join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { resolve as resolveImport } from 'import-meta-resolve';
import { errorCode } from '../errors.ts';
import { asPlugin } from './background.ts';
import { type Definition, parseDefinition } from './definitions.ts';
import { kindOf } from './failures.ts';

export interface Loaded {
  definitions: Definition[];
  /** Each completes a sentence about the plug-in. A wrong definition takes no other with it. */
  complaints: string[];
}

let hasFallback = false;

/** Imports one entry of `plugins:`, which is a file or a package as seen from the project's folder. Never rejects. */
export async function loadPlugin(entry: string, root: string): Promise<Loaded> {
  const url = locatePlugin(entry, root);
  if (!url) return refused('is neither a file nor a package that is installed in the project');
  try {
    lendOwnCopy(url);
    const module: { default?: unknown } = await asPlugin(`loading ${entry}`, () => import(url));
    if (module.default === undefined)
      return refused('has no default export. Export a list of actions and connectors');
    const parsed = [module.default].flat().map((value, index) => parseDefinition(value, ['default', index]));
    return {
      definitions: parsed.flatMap((one) => (one.ok ? [one.value] : [])),
      complaints: parsed.flatMap((one) =>
        one.ok ? [] : one.problems.map(({ message }) => `has a wrong export: ${message}`),
      ),
    };
  } catch (error) {
    const isMissingImport = errorCode(error) === 'ERR_MODULE_NOT_FOUND' && error instanceof Error;
    const missing = isMissingImport
      ? /^Cannot find package '([\w@/.-]+)'/.exec(error.message)?.[1]
      : undefined;
    return refused(
      missing
        ? `imports the package ${missing}, which is not installed`
        : `threw ${kindOf(error)} as it loaded. Its text is not kept; run the file with node to see it`,
    );
  }
}

function refused(complaint: string): Loaded {
  return { definitions: [], complaints: [complaint] };
}

/** The address of a plug-in's module, if it is there. */
export function locatePlugin(entry: string, root: string): string | undefined {
  const file = resolve(root, entry);
  if (/\.[cm]?[jt]s$/.test(entry) && existsSync(file)) return pathToFileURL(file).href;
  return resolveFrom(entry, pathToFileURL(join(root, '/')).href);
}

function resolveFrom(specifier: string, parent: string): string | undefined {
  try {
    const url = resolveImport(specifier, parent);
    return existsSync(fileURLToPath(url)) ? url : undefined;
  } catch {
    return undefined;
  }
}

/** Where Firebreak is installed globally or in an image, a project's file could not import `firebreak/plugin`. */
function lendOwnCopy(plugin: string): void {
  if (hasFallback || resolveFrom('firebreak/plugin', plugin)) return;
  hasFallback = true;
  const own = JSON.stringify(resolveImport('firebreak/plugin', import.meta.url));
  const hook = `export const resolve = (name, context, next) => next(name === 'firebreak/plugin' ? ${own} : name, context);`;
  register(`data:text/javascript,${encodeURIComponent(hook)}`);
}
