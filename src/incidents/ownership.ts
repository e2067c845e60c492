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
  const isMember = teams.some((name) => {
    const team = name === null ? undefined : declared(config.teams, name);
    return (
      team?.members.includes(caller.name) || team?.groups.some((group) => caller.groups?.includes(group))
    );
  });
  return isMember ? 'allowed' : 'denied';
}

export function notTheOwner(caller: Caller, team: string, step: string): string {
  return `The step “${step}” belongs to ${team}, and ${caller.name} is not among its members.`;
}

/** Why a step that was handed to this team would wait for ever. Null if someone could take it. */
export function whyTeamCannotAct({ config }: Project, name: string): string | null {
  const { members = [], groups = [] } = declared(config.teams, name) ?? {};
  return members.length > 0 || (config.signIn && groups.length > 0)
    ? null
    : `The team ${name} has no members, so nobody could take the step.`;
}
