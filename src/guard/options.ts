import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { z } from 'zod';
import { parseOrThrow } from '../config/problems.ts';
import type { PolicyProject } from '../config/policy-config.ts';
import { loadKeyring } from '../config/pseudonym-keys.ts';
import { errorCode, InputError } from '../errors.ts';
import { Keyring } from '../policy/keyring.ts';
import { MAX_TIMER_MS } from '../time.ts';
import type { ToolOptions } from './calls.ts';
import { type ServerAddress, serverInEnvironment } from './server.ts';

export interface GuardOptions {
  /** The agent's name, as in `firebreak.yaml`. */
  agent: string;
  /** Where to start looking for `firebreak.yaml`. Default: the working directory. */
  project?: string;
  /** Default: `FIREBREAK_URL` and `FIREBREAK_TOKEN`. */
  server?: ServerAddress;
  /** A JSONL file for events. Default: the server if there is one, else `FIREBREAK_EVENTS` or `.firebreak/events.jsonl`. */
  file?: string;
  /** Default: `enforce` with a server, `none` without. `observe` warns of what it would refuse. */
  lease?: 'none' | 'observe' | 'enforce';
  /** `keep-last` lets a running pod write while the server is unreachable. Default: `stop`. */
  whenUnreachable?: 'stop' | 'keep-last';
  /** How long a write waits for a fresh lease before it is refused. Default: 15,000. */
  waitForLeaseMs?: number;
  /** The version of the agent's code, such as a git hash. Default: `AGENT_RELEASE`. */
  release?: string;
  /** Told once of each kind of trouble. Default: `process.emitWarning`. */
  onWarning?: (message: string) => void;
}

/** The most that an event can count. */
export const MAX_RETRIES = 3;
const ToolLimits = z.strictObject({
  timeoutMs: z.number().positive().max(MAX_TIMER_MS).optional(),
  retries: z.int().min(0).max(MAX_RETRIES).optional(),
});

/** Long enough for the server to restart. */
const WaitForLease = z.number().min(0).max(MAX_TIMER_MS).default(15_000);

export function leaseWaitOf({ waitForLeaseMs }: GuardOptions): number {
  return parseOrThrow(WaitForLease, waitForLeaseMs, 'waitForLeaseMs');
}

export function checkedToolOptions(tool: string, options: ToolOptions): z.infer<typeof ToolLimits> {
  return parseOrThrow(ToolLimits, options, `the options of ${tool}`);
}

export function serverOf(options: GuardOptions): ServerAddress | undefined {
  const server = options.server ?? serverInEnvironment();
  if (server) return server;
  if (options.lease && options.lease !== 'none') {
    throw new InputError(
      `\`lease: ${options.lease}\` needs a server. Set FIREBREAK_URL and FIREBREAK_TOKEN.`,
    );
  }
  return undefined;
}

/** The project's pseudonym keys. A folder in which none can be made, as in a read-only image, stops no agent. */
export function keyringOf(
  project: PolicyProject,
  generate: boolean,
  warn: (message: string) => void,
): Keyring {
  let keyring = new Keyring([]);
  try {
    keyring = loadKeyring(project, { generate });
  } catch (error) {
    if (error instanceof InputError || !errorCode(error)) throw error;
  }
  if (keyring.isEmpty) warn('There is no pseudonym key, so pseudonyms are dropped. Set `pseudonymKeys`.');
  return keyring;
}

/** The pod's name, and a suffix because a restarted container is a new replica with no lease. */
export function newReplicaName(): string {
  const host = (process.env.HOSTNAME ?? hostname()).replaceAll(/[^A-Za-z0-9-]/g, '').slice(0, 50);
  return `${host || 'replica'}-${randomBytes(3).toString('hex')}`;
}

export function onceEach({ onWarning }: Pick<GuardOptions, 'onWarning'>): (message: string) => void {
  const said = new Set<string>();
  return (message) => {
    if (said.has(message)) return;
    said.add(message);
    try {
      if (onWarning) return onWarning(message);
    } catch {
      // A logger that throws must not break the call that had something to report.
    }
    process.emitWarning(message, 'FirebreakWarning');
  };
}
