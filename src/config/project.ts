import { checkConfig, Config } from './config.ts';
import type { Problem } from './problems.ts';
import { configFileOf, findProject, type ProjectFolder } from './project-folder.ts';
import { messagesIn, readYamlFile } from './yaml-file.ts';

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

/** Problems that were found in a config after it was read, each with its line. */
export function configMessages(project: ProjectFolder, problems: Problem[]): string[] {
  const file = configFileOf(project);
  return file ? messagesIn(file, problems) : problems.map(({ message }) => message);
}
