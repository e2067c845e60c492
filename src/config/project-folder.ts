import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { InputError } from '../errors.ts';
import { shownPath } from './files.ts';

export const CONFIG_FILE = 'firebreak.yaml';
const MISNAMED = ['firebreak.yml', 'Firebreak.yaml', 'Firebreak.yml'];

/** All that is needed to find a project's state. A config with a mistake in it still has one. */
export interface ProjectFolder {
  root: string;
}

/** The nearest folder at or above `from` that has a config, or else `from`. */
export function findProject(from: string = process.env.FIREBREAK_PROJECT || process.cwd()): ProjectFolder {
  return { root: findUp(resolve(from), [CONFIG_FILE, ...MISNAMED]) ?? resolve(from) };
}

/** The path of a project's config, if it has one. */
export function configFileOf({ root }: ProjectFolder): string | undefined {
  const name = [CONFIG_FILE, ...MISNAMED].find((one) => existsSync(join(root, one)));
  if (name === undefined) return undefined;
  if (name === CONFIG_FILE) return join(root, name);
  throw new InputError(`${shownPath(join(root, name))}: the config must be named ${CONFIG_FILE}. Rename it.`);
}

/** The nearest folder at or above this one that has any of these files. */
function findUp(folder: string, files: readonly string[]): string | undefined {
  if (files.some((file) => existsSync(join(folder, file)))) return folder;
  return dirname(folder) === folder ? undefined : findUp(dirname(folder), files);
}

/** A path in the project's state folder, to read. */
export function statePath({ root }: ProjectFolder, ...parts: string[]): string {
  return join(root, '.firebreak', ...parts);
}

/** A path in the project's state folder, whose parent exists and is private to this user. */
export function writableStatePath(project: ProjectFolder, ...parts: string[]): string {
  const path = statePath(project, ...parts);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  return path;
}
