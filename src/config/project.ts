import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { InputError } from '../errors.ts';
import { checkConfig, Config } from './config.ts';
import { shownPath } from './files.ts';
import { readYamlFile } from './yaml-file.ts';

export const CONFIG_FILE = 'firebreak.yaml';
const MISNAMED = ['firebreak.yml', 'Firebreak.yaml', 'Firebreak.yml'];

/** A folder, and what its `firebreak.yaml` says. */
export interface Project {
  root: string;
  config: Config;
}

/** All that is needed to find a project's state. A config with a mistake in it still has one. */
export type ProjectFolder = Pick<Project, 'root'>;

/** The nearest folder at or above `from` that has a config, or else `from`. */
export function findProject(from: string = process.env.FIREBREAK_PROJECT || process.cwd()): ProjectFolder {
  return { root: findUp(resolve(from), [CONFIG_FILE, ...MISNAMED]) ?? resolve(from) };
}

/** The project that `findProject` finds. With no config, it has the defaults. */
export function loadProject(from?: string): Project {
  const { root } = findProject(from);
  const file = [CONFIG_FILE, ...MISNAMED].find((name) => existsSync(join(root, name)));
  if (file === undefined) return { root, config: Config.parse({}) };
  if (file === CONFIG_FILE) return { root, config: readYamlFile(join(root, file), Config, checkConfig) };
  throw new InputError(`${shownPath(join(root, file))}: the config must be named ${CONFIG_FILE}. Rename it.`);
}

/** The nearest folder at or above this one that has any of these files. */
export function findUp(folder: string, files: readonly string[]): string | undefined {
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
