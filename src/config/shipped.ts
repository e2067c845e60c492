import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, extname, join, resolve } from 'node:path';
import { NotFoundError } from '../errors.ts';
import { suggest } from '../names.ts';
import { PACKAGE_ROOT } from '../package-root.ts';
import type { Project } from './project.ts';

/** The YAML files directly in a folder. */
export function yamlFilesIn(folder: string): string[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder)
    .filter((file) => /\.ya?ml$/i.test(file))
    .toSorted()
    .map((file) => join(folder, file));
}

/** Finds a runbook, scenario or drill: by path, then by name in the project, then among the shipped ones. */
export function findFile(project: Project, what: string, folder: string, nameOrPath: string): string {
  if (statSync(nameOrPath, { throwIfNoEntry: false })?.isFile()) return resolve(nameOrPath);
  const files = [project.root, PACKAGE_ROOT].flatMap((root) => yamlFilesIn(join(root, folder)));
  const found = files.find((file) => stemOf(file) === nameOrPath);
  if (found) return found;
  const known = [...new Set(files.map(stemOf))];
  throw new NotFoundError(
    `There is no ${what} "${nameOrPath}", as a file or in ${folder}/. ${suggest(nameOrPath, known)}`,
  );
}

export function stemOf(file: string): string {
  return basename(file, extname(file));
}
