import { z } from 'zod';
import { Argv, Text } from '../config/fields.ts';

const PORT_HINT = 'must be a port, from 1 to 65535';

export const Ready = z.strictObject({ port: z.int(PORT_HINT).min(1, PORT_HINT).max(65_535, PORT_HINT) });

export const Job = z.union(
  [
    z.strictObject({
      request: z
        .string()
        .regex(/^[A-Z]+ \/\S*$/, 'must be a method and a path, such as "POST /hook"'),
      body: z.json().optional(),
      headers: z.record(z.string().regex(/^[\w-]+$/, 'must be the name of a header'), Text).default({}),
    }),
    z.strictObject({ tool: z.string().min(1), args: z.record(z.string(), z.json()).default({}) }),
    z.strictObject({ command: Argv }),
  ],
  'must be { request: POST /path, body?, headers? }, { tool: NAME, args } or { command: [...] }',
);
export type Job = z.infer<typeof Job>;

export interface CommandAgent {
  kind: 'command';
  command: string[];
  cwd: string;
  env: Record<string, string>;
  /** `auto` refuses to run with no seal. `optional` is for what Firebreak ships, which runs anywhere. */
  isolation: 'auto' | 'optional' | 'none';
  /** It keeps state outside its run's folders, so two runs at once would disturb each other. */
  sharesState: boolean;
  ready?: z.infer<typeof Ready> | undefined;
  job?: Job | undefined;
  /** How long a service must make no call before its job counts as done. */
  settleMs?: number | undefined;
  /** The user's own servers on loopback, which a pod reaches at the same address. */
  forwards?: { host: string; port: number }[] | undefined;
  /** Files of trusted certificates in whose place a pod sees the stubs' authority. */
  caFiles?: string[] | undefined;
  /** The scenario's other commands, which are sealed as the agent is. */
  reset?: string[] | undefined;
  halt?: string[] | undefined;
  verify?: string[] | undefined;
}
