import type { Project } from '../config/project.ts';
import { declared } from '../names.ts';
import { type Caller, LOCAL_ADMIN } from '../roles.ts';

/** By what authority a caller may act for one of these teams, if on any. */
export function authorityOf(
  { config }: Project,
  caller: Caller,
  teams: readonly (string | null)[],
): 'allowed' | 'override' | 'denied' {
  if (caller.name === LOCAL_ADMIN.name) return 'override';
  const isMember = teams.some(
    (team) => team !== null && declared(config.teams, team)?.members.includes(caller.name),
  );
  return isMember ? 'allowed' : 'denied';
}

export function notTheOwner(caller: Caller, team: string, stepId: string): string {
  return `The step ${stepId} belongs to ${team}, and firebreak.yaml does not list ${caller.name} among its members.`;
}
