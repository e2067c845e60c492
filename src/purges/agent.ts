import { notOneOf } from '../config/problems.ts';
import { InputError } from '../errors.ts';
import { readEpochs } from '../store/halts.ts';
import { readTracedAgents } from '../store/trace-scope.ts';
import type { GovernanceServices } from './context.ts';
import type { SelectorInput } from './selector.ts';

/** With a misspelt agent a purge would report a clean store, and a hold would keep nothing. */
export async function checkAgent(
  { project, store, leases }: GovernanceServices,
  { agent }: SelectorInput,
): Promise<void> {
  const names = Object.keys(project.config.agents);
  if (agent === undefined || names.includes(agent)) return;
  const known = [
    ...new Set([...names, ...(await readEpochs(leases)).keys(), ...(await readTracedAgents(store))]),
  ];
  if (!known.includes(agent)) throw new InputError(`The selector ${notOneOf('agent', agent, known)}`);
}
