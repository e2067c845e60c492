import { z } from 'zod';
import { Argv, Duration, Path, Text } from '../config/fields.ts';
import { InputError } from '../errors.ts';
import type { IsolationSetting } from '../pods/sandbox/sandboxes.ts';
import type { Forward } from './network/forwards.ts';
import type { PodEnding } from './pod.ts';

const PORT_HINT = 'must be a port, from 1 to 65535';

const Ready = z.strictObject({ port: z.int(PORT_HINT).min(1, PORT_HINT).max(65_535, PORT_HINT) });

const Job = z.union(
  [
    z.strictObject({
      request: z.string().regex(/^[A-Z]+ \/[!-~]*$/, 'must be a method and a path, such as "POST /hook"'),
      body: z.json().optional(),
      headers: z
        .record(
          z.string().regex(/^[\w-]+$/, 'must be the name of a header'),
          Text.pipe(z.string().regex(/^[ -~]*$/, 'must be one line of ASCII')),
        )
        .default({}),
    }),
    z.strictObject({ tool: z.string().min(1), args: z.record(z.string(), z.json()).default({}) }),
    z.strictObject({ command: Argv }),
  ],
  'must be { request: POST /path, body?, headers? }, { tool: NAME, args } or { command: [...] }',
);
export type Job = z.infer<typeof Job>;

/** The keys that say how a command takes its work, in a scenario and in a drill's agent file. */
export const JOB_KEYS = {
  ready: Ready.optional(),
  job: Job.optional(),
  settle: Duration.optional(),
  caFiles: z.array(Path).default([]),
};

export const IsolationKey = z.enum(['auto', 'none']).default('auto');

export interface CommandAgent {
  kind: 'command';
  command: string[];
  cwd: string;
  env: Record<string, string>;
  /** Its scenario's file, as a message names it. */
  file: string;
  isolation: IsolationSetting;
  /** It keeps state outside its run's folders, so two runs at once would disturb each other. */
  sharesState: boolean;
  ready?: z.infer<typeof Ready> | undefined;
  job?: Job | undefined;
  /** How long a service must make no call before its job counts as done. */
  settleMs?: number | undefined;
  /** The user's own servers on loopback, which a pod reaches at the same address. */
  forwards?: Forward[] | undefined;
  /** Files of trusted certificates in whose place a pod sees the stubs' authority. */
  caFiles?: string[] | undefined;
  /** Clears outside state before each run. It is sealed as the agent is. */
  reset?: string[] | undefined;
  /** Checks outside state after each run. */
  verify?: string[] | undefined;
}

/** Throws unless one of a scenario's other commands exited 0. */
export function mustSucceed(file: string, key: string, ending: PodEnding): void {
  if (ending.kind === 'exited' && ending.code === 0) return;
  throw new InputError(
    `${file}: ${key} did not exit 0. --show-output shows what it prints. It is sealed as the agent is, so a server that it needs must be a service with \`forward\`, and be called by its port.`,
  );
}
