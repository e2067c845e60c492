import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { IsolationKey, JOB_KEYS } from '../chaos/command-agent.ts';
import { checkCommand, isolationOf, PodServiceEntry } from '../chaos/command-file.ts';
import { checkService, ScriptStep } from '../chaos/service-file.ts';
import { Argv, Duration, EnvName, FormatVersion, Text } from '../config/fields.ts';
import { shownPath } from '../config/files.ts';
import { notOneOf, type Problem, problem } from '../config/problems.ts';
import { loadProject, type Project } from '../config/project.ts';
import { CONFIG_FILE } from '../config/project-folder.ts';
import { readYamlFile } from '../config/yaml-file.ts';
import { declared, Name } from '../names.ts';
import type { IsolationSetting } from '../pods/sandbox/sandboxes.ts';
import { checkScript } from './model.ts';
import { checkReferences } from './references.ts';
import { type ConnectorUse, usesOf } from './uses.ts';

export const JobFields = z.record(z.string(), z.json());

/** The agent's ordinary jobs. */
export const Queue = z.strictObject({
  env: EnvName.default('QUEUE_URL'),
  every: Duration.pipe(z.number().min(10)).default(250),
  job: JobFields.default({}),
});

const Variant = z.strictObject({
  env: z.record(EnvName, Text).default({}),
  /** A file that an operator makes in each running pod, for an agent that does not enforce a lease. */
  haltFile: z
    .string()
    .regex(/^\$\((EMPTY|VOLUME)_DIR\)\/./, 'must be a file in $(EMPTY_DIR) or $(VOLUME_DIR)')
    .optional(),
});

export const AgentFile = Variant.extend({
  version: FormatVersion,
  name: Name,
  /** The folder of its `firebreak.yaml`, in which the command runs. Default: the nearest above this file. */
  project: z.string().min(1).default('.'),
  command: Argv,
  ...JOB_KEYS,
  isolation: IsolationKey,
  passEnv: z.array(EnvName).default([]),
  releases: z.strictObject({ faulty: Text, mended: Text }).default({ faulty: '1', mended: '2' }),
  services: z.record(Name, PodServiceEntry.extend({ issuer: Name.optional() })).default({}),
  queue: Queue.prefault({}),
  model: z
    .strictObject({
      env: EnvName.default('OPENAI_BASE_URL'),
      prompt: z.string().min(1).default('Do the job.'),
      script: z.array(ScriptStep),
    })
    .optional(),
  variants: z.record(Name, Variant).default({}),
});
export type AgentFile = z.infer<typeof AgentFile>;

/** How a drill runs an agent: its command, the stubs around it, and its ordinary traffic. */
export interface DrillAgent extends Omit<AgentFile, 'project' | 'isolation'> {
  /** The path of its file. */
  file: string;
  /** Where its command runs. */
  cwd: string;
  /** Its command does one job and exits. */
  startsForEachJob?: boolean;
  isolation: IsolationSetting;
  project: Project;
  uses: ConnectorUse[];
}

export function readAgentFile(path: string): DrillAgent {
  const projectOf = (file: AgentFile): Project => loadProject(resolve(dirname(path), file.project));
  const file = readYamlFile(path, AgentFile, (read) => checkAgent(read, projectOf(read)));
  const project = projectOf(file);
  return {
    ...file,
    project,
    file: path,
    cwd: project.root,
    isolation: isolationOf(path, file),
    uses: usesOf(project.config, file.name),
  };
}

/** @param at Where the command's own keys are in the file. */
export function checkAgent(
  file: AgentFile,
  project: Project,
  cwd = project.root,
  at: string[] = [],
): Problem[] {
  const { agents } = project.config;
  if (!declared(agents, file.name)) {
    const where = `Agents are declared in ${shownPath(join(project.root, CONFIG_FILE))}`;
    return [problem(['name'], `${notOneOf('agent', file.name, Object.keys(agents))} ${where}`)];
  }
  const uses = usesOf(project.config, file.name);
  const connectors = uses.map(({ name }) => name);
  const issuers = uses.filter(({ kind }) => kind === 'issuer').map(({ name }) => name);
  const services = Object.entries(file.services).flatMap(([name, service]) => [
    ...checkService(name, service),
    ...(['queue', ...(file.model ? ['model'] : []), ...connectors].includes(name)
      ? [problem(['services', name], 'has the name of a connector, the queue or the model. Rename it')]
      : []),
    ...(service.issuer === undefined || issuers.includes(service.issuer)
      ? []
      : [problem(['services', name, 'issuer'], notOneOf('issuer', service.issuer, issuers))]),
  ]);
  const addresses = connectors.map((name) => `connectors.${name}`);
  return [
    ...checkCommand(file, at, cwd),
    ...services,
    ...checkReferences({ env: file.env, variants: file.variants }, at, addresses),
    ...checkReferences(file.queue.job, ['queue', 'job'], ['job.number']),
    ...checkReferences(
      file.job,
      [...at, 'job'],
      ['id', ...Object.keys(file.queue.job)].map((field) => `job.${field}`),
    ),
    ...checkScript(file.model?.script ?? [], ['model', 'script'], [file.queue.job]),
  ];
}
