import { checkConfig, Config } from './config.ts';
import { configFileOf, findProject, type ProjectFolder } from './project-folder.ts';
import { readYamlFile } from './yaml-file.ts';

/** A folder, and what its `firebreak.yaml` says. */
export interface Project extends ProjectFolder {
  config: Config;
}

/** The project that `findProject` finds. With no config, it has the defaults. */
export function loadProject(from?: string): Project {
  const folder = findProject(from);
  const file = configFileOf(folder);
  return { ...folder, config: file ? readYamlFile(file, Config, checkConfig) : Config.parse({}) };
}
