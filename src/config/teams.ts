import { z } from 'zod';
import { Name } from '../names.ts';
import { Duration } from './fields.ts';
import { Groups } from './sign-in.ts';

export const Team = z.strictObject({
  members: z.array(Name).default([]),
  /** Whoever signs in from one of these groups of the provider is a member too. */
  groups: Groups,
  /** The connectors that reach the team. */
  notify: z.array(Name).default([]),
  ackWithin: Duration.pipe(z.number().min(100)).optional(),
  escalateTo: Name.optional(),
});
export type Team = z.infer<typeof Team>;

/** The owners that the shipped runbooks name. A project that declares no team has these, with no members. */
export const DEFAULT_TEAMS: Record<string, Team> = { 'on-call': Team.parse({}), security: Team.parse({}) };
