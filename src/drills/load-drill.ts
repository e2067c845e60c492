import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { shippedPlugins } from '../builtins/index.ts';
import { notOneOf, type Problem, problem } from '../config/problems.ts';
import type { Project } from '../config/project.ts';
import { findFile } from '../config/shipped.ts';
import { readYamlFile } from '../config/yaml-file.ts';
import { InputError, NotFoundError } from '../errors.ts';
import { inputsFrom } from '../incidents/alerts/triggers.ts';
import { agentsOf, type Inputs } from '../incidents/incident.ts';
import { completeInputs } from '../incidents/inputs.ts';
import type { Runbook } from '../incidents/runbook.ts';
import { readRunbook, runbookNamed } from '../incidents/runbook-files.ts';
import { declared, suggest } from '../names.ts';
import { type DrillAgent, readAgentFile } from './agent-file.ts';
import { type Drill, DrillFile } from './drill-file.ts';
import { checkFault } from './fault-entries.ts';
import { checkScript } from './model.ts';
import { checkReferences } from './references.ts';
import { isScenario, readScenarioAgent } from './scenario-agent.ts';
import { placesOf } from './world.ts';

export const DRILLS_FOLDER = 'scenarios/drills';

/** Finds a drill by path, by name in the project, or among the shipped ones. */
export function loadDrill(home: Project, nameOrPath: string, variant?: string): Drill {
  const path = findFile(home, 'drill', DRILLS_FOLDER, nameOrPath);
  let drill: Drill | undefined;
  readYamlFile(path, DrillFile, (file) => {
    const problems: Problem[] = [];
    const attempt = <T>(
      key: string,
      find: () => T,
      kind: typeof InputError = NotFoundError,
    ): T | undefined => {
      try {
        return find();
      } catch (error) {
        if (!(error instanceof kind)) throw error;
        return void problems.push(problem([key], `cannot be used. ${error.message}`));
      }
    };
    const beside = (name: string): string | undefined => {
      const candidate = resolve(dirname(path), name);
      return statSync(candidate, { throwIfNoEntry: false })?.isFile() ? candidate : undefined;
    };

    const agent = attempt('agent', () => {
      const found = beside(file.agent) ?? findFile(home, 'agent file', `${DRILLS_FOLDER}/agents`, file.agent);
      const read = isScenario(found) ? readScenarioAgent(found) : readAgentFile(found);
      return { ...read, queue: file.queue ?? read.queue };
    });
    if (!agent) return problems;
    // Each config is checked alone first, so that a mistake is shown in its own file.
    for (const project of [agent.project, home]) shippedPlugins(project);
    const owners = withTeamsOf(agent.project, home);
    const runbookFile = beside(file.runbook);
    const runbook = attempt('runbook', () =>
      runbookFile
        ? readRunbook(owners, shippedPlugins(owners), runbookFile)
        : runbookNamed(owners, shippedPlugins(owners), file.runbook),
    );
    const inputs =
      runbook && attempt(file.inputs ? 'inputs' : 'alert', () => inputsOf(file, runbook), InputError);
    if (!runbook || !inputs) return problems;
    drill = { ...file, agent, runbook, inputs, home: owners };
    return checkDrill(drill);
  });
  if (!drill) throw new InputError('The drill could not be read.');
  return variant === undefined ? drill : { ...drill, agent: asVariant(drill.agent, variant) };
}

/** A runbook may name the teams, agents and connectors of either project. */
function withTeamsOf({ config: theirs }: Project, { root, config }: Project): Project {
  const teams = { ...theirs.teams };
  for (const [name, team] of Object.entries(config.teams)) {
    if (team.members.length > 0 || !declared(teams, name)) teams[name] = team;
  }
  const agents = { ...config.agents, ...theirs.agents };
  return {
    root,
    config: {
      ...config,
      plugins: [...config.plugins, ...theirs.plugins],
      teams,
      agents,
      connectors: { ...config.connectors, ...theirs.connectors },
    },
  };
}

function inputsOf({ alert, inputs }: DrillFile, runbook: Runbook): Inputs {
  if (!alert === !inputs) throw new InputError('A drill has either an `alert` or `inputs`.');
  const given = alert ? inputsFrom(runbook, { episode: '', labels: alert, annotations: {} }) : inputs;
  if (given) return completeInputs(runbook, given);
  throw new InputError(`Its labels match no trigger of ${runbook.name}. Change them, or give \`inputs\`.`);
}

function checkDrill(drill: Drill): Problem[] {
  const { agent, runbook, inputs, outage, faults, real } = drill;
  const stranger = agentsOf({ id: '', runbook, inputs }).find((name) => name !== agent.name);
  const lacking = (key: string, need: string): Problem => problem(['outage', key], `needs ${need}`);
  const hasPrompts = agent.uses.some(
    (use) => use.kind === 'prompts' && !real.connectors.includes(use.connector),
  );
  const places = placesOf(drill);
  return [
    ...(stranger ? [problem(['runbook'], `would act on ${stranger}, and the drill runs ${agent.name}`)] : []),
    ...(outage.prompt && !hasPrompts
      ? [lacking('prompt', 'the agent to have a `prompt` that is not real')]
      : []),
    ...(outage.script && !agent.model ? [lacking('script', 'the agent file to have a `model`')] : []),
    ...checkScript(outage.script ?? [], ['outage', 'script'], outage.jobs),
    ...checkReferences(agent.queue.job, ['queue', 'job'], ['job.number']),
    ...checkReal(drill),
    ...faults.flatMap((fault, index) => checkFault(fault, index, places)),
  ];
}

function checkReal({ real, agent, runbook, home }: Drill): Problem[] {
  const known = {
    connectors: Object.keys(home.config.connectors),
    steps: runbook.steps.map(({ id }) => id),
  };
  const unknown = (['connectors', 'steps'] as const).flatMap((key) =>
    real[key].flatMap((name, index) =>
      known[key].includes(name) ? [] : [problem(['real', key, index], notOneOf('name', name, known[key]))],
    ),
  );
  // A stub's key in a real secret store would take the agent down, and a real key must not land in a stand-in.
  const halves = (agent.project.config.agents[agent.name]?.credentials ?? [])
    .filter(({ issuer, secret }) => real.connectors.includes(issuer) !== real.connectors.includes(secret))
    .map(({ issuer, secret }) =>
      problem(['real', 'connectors'], `must name both ${issuer} and ${secret}, or neither`),
    );
  return [...unknown, ...halves];
}

function asVariant(agent: DrillAgent, name: string): DrillAgent {
  const variant = declared(agent.variants, name);
  if (variant) return { ...agent, ...variant, env: { ...agent.env, ...variant.env } };
  throw new InputError(`${agent.name} has no such variant. ${suggest(name, Object.keys(agent.variants))}`);
}
