import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { checkConfig, Config } from './config.ts';
import { readYamlFile } from './yaml-file.ts';

export const CONFIG_FILE = 'firebreak.yaml';

/** A folder, and what its `firebreak.yaml` says. */
export interface Project {
  root: string;
  config: Config;
}

/** The nearest folder at or above `from` that has a `firebreak.yaml`, or else `from` with the defaults. */
export function loadProject(from: string = process.env.FIREBREAK_PROJECT || process.cwd()): Project {
  const root = findUp(resolve(from), CONFIG_FILE);
  if (root === undefined) return { root: resolve(from), config: Config.parse({}) };
  return { root, config: readYamlFile(join(root, CONFIG_FILE), Config, checkConfig) };
}

export function findUp(folder: string, file: string): string | undefined {
  if (existsSync(join(folder, file))) return folder;
  return dirname(folder) === folder ? undefined : findUp(dirname(folder), file);
}

/** A path in the project's state folder, to read. */
export function statePath({ root }: Project, ...parts: string[]): string {
  return join(root, '.firebreak', ...parts);
}

/** A path in the project's state folder, whose parent exists and is private to this user. */
export function writableStatePath(project: Project, ...parts: string[]): string {
  const path = statePath(project, ...parts);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  return path;
}
