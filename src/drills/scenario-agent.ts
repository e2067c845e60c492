import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { isolationOf } from '../chaos/command-file.ts';
import { ScenarioFile } from '../chaos/scenario-file.ts';
import { loadProject, type Project } from '../config/project.ts';
import { readYamlFile } from '../config/yaml-file.ts';
import { AgentFile, checkAgent, type DrillAgent } from './agent-file.ts';
import { usesOf } from './uses.ts';

/** A scenario has its command under `agent`, and an agent file has no such key. */
export function isScenario(path: string): boolean {
  return 'agent' in readYamlFile(path, z.looseObject({}));
}

/** The agent that a scenario searches, as a drill runs it: the same command, job and stubs. */
export function readScenarioAgent(path: string): DrillAgent {
  const cwd = dirname(path);
  const project = loadProject(cwd);
  const convert = (scenario: ScenarioFile): AgentFile =>
    asAgentFile(scenario, nameOf(scenario, path, project));
  const file = convert(
    readYamlFile(path, ScenarioFile, (read) => checkAgent(convert(read), project, cwd, ['agent'])),
  );
  const uses = usesOf(project.config, file.name);
  const startsForEachJob = file.job === undefined;
  return { ...file, startsForEachJob, project, file: path, cwd, isolation: isolationOf(path, file), uses };
}

/** The agent whose `scenario` this is, or the project's only one, or the one with the scenario's name. */
function nameOf({ name }: ScenarioFile, path: string, { root, config }: Project): string {
  const agents = Object.entries(config.agents);
  const owner = agents.find(([, { scenario }]) => scenario && resolve(root, scenario) === resolve(path));
  return (owner ?? (agents.length === 1 ? agents[0] : undefined))?.[0] ?? name;
}

function asAgentFile({ agent, services, secrets, halt, isolation }: ScenarioFile, name: string): AgentFile {
  const { command, env, reset: _reset, timeout: _timeout, ...same } = agent;
  return {
    ...AgentFile.parse({ name: 'unnamed', command }),
    ...same,
    name,
    env: { ...Object.fromEntries(Object.keys(secrets).map((secret) => [secret, 'stub'])), ...env },
    haltFile: AgentFile.shape.haltFile.safeParse(halt?.file).data,
    services,
    isolation,
  };
}
