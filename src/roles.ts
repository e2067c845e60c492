import { z } from 'zod';

export const Role = z.enum(['agent', 'viewer', 'responder', 'reviewer', 'admin']);
export type Role = z.infer<typeof Role>;

export const Purpose = z.enum(['incident', 'debugging', 'evaluation', 'audit']);
export type Purpose = z.infer<typeof Purpose>;

/** Who is asking. */
export interface Caller {
  name: string;
  role: Role;
  /** Their groups at the sign-in provider, of those that some team names. */
  groups?: string[] | undefined;
}

/** Whoever can read the state folder. No token can be made in this name. */
export const LOCAL_ADMIN: Caller = { name: 'local-admin', role: 'admin' };

const PEOPLE = ['viewer', 'responder', 'reviewer', 'admin'] as const;

/** Each right, and the roles that have it. */
const RIGHTS = {
  'events.add': ['agent', 'responder', 'admin'],
  'leases.hold': ['agent', 'admin'],
  // `access` in firebreak.yaml limits these two by class, and by default lets a viewer export nothing.
  'traces.read': PEOPLE,
  'traces.export': PEOPLE,
  'traces.delete': ['admin'],
  'holds.manage': ['admin'],
  'agents.read': PEOPLE,
  'agents.halt': ['responder', 'admin'],
  'incidents.read': PEOPLE,
  'incidents.act': ['responder', 'admin'],
  // A runbook can run any command on the worker, so one that is not in the project takes an administrator.
  'runbooks.supply': ['admin'],
  'cases.read': PEOPLE,
  'cases.add': ['responder', 'reviewer', 'admin'],
  'cases.confirm': ['reviewer'],
  'tokens.manage': ['admin'],
  'audit.read': ['admin'],
} as const satisfies Record<string, readonly Role[]>;
export type Right = keyof typeof RIGHTS;

export function rolesWith(right: Right): readonly Role[] {
  return RIGHTS[right];
}

/** Why a caller lacks a right, in words for them. Null if they have it. */
export function refusalOf({ role }: Caller, right: Right): string | null {
  const roles = rolesWith(right);
  return roles.includes(role) ? null : `That takes the role ${roles.join(' or ')}, and yours is ${role}.`;
}
