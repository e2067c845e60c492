import { declared } from '../../names.ts';
import { filledArgs, type Incident } from '../../incidents/incident.ts';
import { PurgeArgs } from '../../incidents/purge-request.ts';
import type { Services } from '../context.ts';

/** The stores of an agent that its purges pass over, since each step names others. */
export function unsearchedStores(
  { project, plugins }: Pick<Services, 'project' | 'plugins'>,
  incident: Incident,
): string[] {
  const purges = incident.runbook.steps
    .filter(({ action }) => plugins.action(action).purges)
    .flatMap((step) => PurgeArgs.safeParse(filledArgs(incident, step.with)).data ?? []);
  const isSearched = (agent: string, name: string): boolean =>
    purges.some((purge) => purge.agent === agent && (purge.stores?.includes(name) ?? true));
  const unsearched = purges.flatMap(({ agent }) =>
    (declared(project.config.agents, agent)?.stores ?? []).filter((name) => !isSearched(agent, name)),
  );
  return [...new Set(unsearched)];
}
