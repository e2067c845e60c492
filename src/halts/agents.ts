import { AgentConfig } from '../config/agents.ts';
import { NotFoundError } from '../errors.ts';
import { declared, Name, suggest } from '../names.ts';
import { readEpochs } from '../store/halts.ts';
import type { HaltReadServices } from './services.ts';

const DEFAULTS = AgentConfig.parse({});

/** An agent's settings. One that only its guard has announced has the defaults. */
export function agentSettings({ project }: Pick<HaltReadServices, 'project'>, agent: string): AgentConfig {
  return declared(project.config.agents, agent) ?? DEFAULTS;
}

export async function knownAgents({ project, leases }: HaltReadServices): Promise<string[]> {
  return [
    ...new Set([...Object.keys(project.config.agents), ...(await readEpochs(leases)).keys()]),
  ].toSorted();
}

/** A halt of a mistyped name would look like success and stop nothing. */
export async function checkAgentIsKnown(services: HaltReadServices, agent: string): Promise<void> {
  const known = await knownAgents(services);
  if (known.includes(agent)) return;
  const shown = Name.safeParse(agent).success ? `"${agent}"` : 'of that name';
  throw new NotFoundError(
    `There is no agent ${shown}: firebreak.yaml does not declare it, and no guard has asked for its lease. ${suggest(agent, known)}`,
  );
}
