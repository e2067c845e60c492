import { z } from 'zod';
import { Version } from './event.ts';
import { Name } from './names.ts';
import type { Effect } from './policy.ts';

/** What a halt stops: every write, whole runs, or the named tools. */
export const HaltScope = z.union([
  z.enum(['writes', 'all']),
  z.array(z.string().min(1).max(128)).min(1).max(100),
]);
export type HaltScope = z.infer<typeof HaltScope>;

/** What a guard asks for: to start a run, or to make one attempt at a model or a tool. */
export type Act = { kind: 'run' | 'model' } | { kind: 'tool'; name: string; effect: Effect };

export function isWrite(act: Act): boolean {
  return act.kind === 'tool' && act.effect === 'write';
}

export function stops(scope: HaltScope, act: Act): boolean {
  if (scope === 'all') return true;
  if (scope === 'writes') return isWrite(act);
  return act.kind === 'tool' && scope.includes(act.name);
}

/** A guard's request for a lease, which also acknowledges the epoch that it last saw. */
export const LeaseRequest = z.object({
  agent: Name,
  replica: Name,
  epoch: z.int().min(0).nullable(),
  mode: z.enum(['observe', 'enforce']).default('enforce'),
  whenUnreachable: z.enum(['stop', 'keep-last']).default('stop'),
  writesInFlight: z.int().min(0).default(0),
  promptVersion: Version.optional(),
  release: Version.optional(),
  /** The replica is shutting down and gives its lease back. */
  leaving: z.boolean().default(false),
});
export type LeaseRequest = z.infer<typeof LeaseRequest>;

/** The server's answer. The epoch rises each time that the agent's set of halts changes. */
export const LeaseGrant = z.object({ epoch: z.int(), halts: z.array(HaltScope), leaseMs: z.int() });
export type LeaseGrant = z.infer<typeof LeaseGrant>;
