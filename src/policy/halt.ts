import { z } from 'zod';
import { Version } from './event.ts';
import { Name } from '../names.ts';
import type { Effect } from './policy.ts';

export const MAX_HALTED_TOOLS = 100;
export const ToolNames = z.array(z.string().min(1).max(128)).min(1).max(MAX_HALTED_TOOLS);

/** What a halt stops: every write, whole runs, or the named tools. */
export const HaltScope = z.union([z.enum(['writes', 'all']), ToolNames]);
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

/** Whether `scope` stops all that `other` does, whatever the policy says of each tool. */
export function covers(scope: HaltScope, other: HaltScope): boolean {
  if (scope === 'all' || scope === other) return true;
  return Array.isArray(scope) && Array.isArray(other) && other.every((tool) => scope.includes(tool));
}

/** A replica's process. Only a server with the same `space` can see whether it has ended. */
export const ReplicaProcess = z.object({
  /** A digest of the machine, its boot and the PID namespace. */
  space: z.string().regex(/^[0-9a-f]{16}$/),
  pid: z.int32().min(1),
});
export type ReplicaProcess = z.infer<typeof ReplicaProcess>;

/** What a replica says of its capture, so that the server knows which of its writes it may never hear of. */
export const CaptureReport = z.object({
  /** The id of the pseudonym key that it writes with. Null: it has none. */
  keyId: z
    .string()
    .regex(/^[0-9a-f]{6}$/)
    .nullable(),
  /** For how long its oldest undelivered event has waited. Null: all are delivered. */
  undeliveredForMs: z.int().min(0).nullable(),
  /** How many events it has given up on since it started. */
  lost: z.int().min(0),
});
export type CaptureReport = z.infer<typeof CaptureReport>;

/** A guard's request for a lease, which also acknowledges the epoch that it last saw. */
export const LeaseRequest = z.object({
  agent: Name,
  replica: Name,
  epoch: z.int().min(0).nullable(),
  mode: z.enum(['observe', 'enforce']).default('enforce'),
  whenUnreachable: z.enum(['stop', 'keep-last']).default('stop'),
  writesInFlight: z.int().min(0).default(0),
  promptVersion: Version.optional(),
  /** Every version that it has run lately, where that is more than one, as under a canary. */
  promptVersions: z.array(Version).max(20).optional(),
  release: Version.optional(),
  /** Left out by a replica that sends this server no events. */
  capture: CaptureReport.optional(),
  /** How many calls a gateway has carried that named no job. */
  unnamedCalls: z.int().min(0).optional(),
  process: ReplicaProcess.optional(),
  /** It holds no fresh lease, so the answer is not to be held back. */
  urgent: z.boolean().optional(),
  /** The replica is shutting down and gives its lease back. */
  leaving: z.boolean().default(false),
});
export type LeaseRequest = z.infer<typeof LeaseRequest>;

/** The server's answer. The epoch rises each time that the agent's set of halts changes. */
export const LeaseGrant = z.object({ epoch: z.int(), halts: z.array(HaltScope), leaseMs: z.int() });
export type LeaseGrant = z.infer<typeof LeaseGrant>;
