import { z } from 'zod';
import { Name } from '../names.ts';
import { AgentPolicy } from '../policy/policy.ts';
import { Argv, Duration, EnvName } from './fields.ts';
import { Upstreams } from './upstreams.ts';

const DEFAULT_LEASE_MS = 5000;

export const AgentConfig = AgentPolicy.extend({
  /** How many replicas should be running. A halt that reaches fewer is not verified. */
  replicas: z.int().min(1).default(1),
  leaseFor: Duration.pipe(z.number().min(300).max(60_000)).default(DEFAULT_LEASE_MS),
  /** Does one run of the agent, for `replay`. */
  command: Argv.optional(),
  /** The variables that `command` needs to reach its read tools. Only `replay --live-reads` passes them. */
  liveReadEnv: z.array(EnvName).default([]),
  /** With `none`, a replay runs `command` with no seal. */
  isolation: z.enum(['auto', 'none']).default('auto'),
  /** The services that `firebreak gateway` stands in front of. */
  upstreams: Upstreams.default({}),
  /** A scenario file that exercises the agent, for `add-regression`. */
  scenario: z.string().min(1).optional(),
  /** The connectors that stop the agent from outside, beside its lease. */
  switches: z.array(Name).default([]),
  credentials: z.array(z.strictObject({ issuer: Name, secret: Name })).default([]),
  prompt: z
    .strictObject({
      connector: Name,
      name: z.string().min(1),
      label: z.string().min(1).default('production'),
    })
    .optional(),
  /** The connectors to the places where the agent keeps data. */
  stores: z.array(Name).default([]),
  /** The connector to where messages to customers are logged. A record there proves that one was told. */
  outreach: Name.optional(),
});
export type AgentConfig = z.infer<typeof AgentConfig>;
