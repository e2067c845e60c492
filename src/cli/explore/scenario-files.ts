import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { schedulesFolder } from '../../chaos/saved-schedules.ts';
import type { Project } from '../../config/project.ts';
import { PACKAGE_ROOT } from '../../package-root.ts';
import { InputError, NotFoundError } from '../../errors.ts';
import { suggest } from '../../names.ts';

// A module must say that it is a scenario, because finding out would mean running it.
const SUFFIX = /\.(ya?ml|scenario\.m?[jt]s)$/i;

/** The files that these names mean: paths, the project's scenarios, or shipped ones. No name means the project's all. */
export function scenarioFiles(project: Project, names: readonly string[]): string[] {
  const own = scenariosIn(join(project.root, 'scenarios'));
  if (names.length > 0)
    return names.flatMap((name) => find(project, name, own, scenariosIn(join(PACKAGE_ROOT, 'scenarios'))));
  if (own.length > 0) return own;
  throw new InputError(
    'There is no scenario in scenarios/. Name a file, or try `firebreak explore refund-once`.',
  );
}

function find(project: Project, name: string, own: string[], shipped: string[]): string[] {
  const stats = statSync(name, { throwIfNoEntry: false });
  if (stats?.isFile()) {
    if (dirname(resolve(name)) !== schedulesFolder(project)) return [resolve(name)];
    throw new InputError(`${name} is a saved schedule. Run it with --schedule.`);
  }
  for (const files of [own, shipped]) {
    const named = files.filter((file) => nameOf(file) === name);
    if (named.length > 0) return named;
  }
  const inFolder = stats?.isDirectory() ? scenariosIn(resolve(name)) : [];
  if (inFolder.length > 0) return inFolder;
  throw new NotFoundError(
    `There is no scenario "${name}", as a file or in scenarios/. ${suggest(name, [...new Set([...own, ...shipped].map(nameOf))])}`,
  );
}

export function scenariosIn(folder: string): string[] {
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files
    .filter((file) => SUFFIX.test(file) && !file.startsWith('.') && file !== 'firebreak.yaml')
    .toSorted()
    .map((file) => join(folder, file));
}

function nameOf(file: string): string {
  return basename(file).replace(SUFFIX, '');
}
