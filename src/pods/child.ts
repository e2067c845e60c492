import { spawn, type SpawnOptions } from 'node:child_process';
import type { Writable } from 'node:stream';
import { errorCode } from '../errors.ts';
import { adopt, reap, signalGroup } from './groups.ts';

export type Ending =
  | { kind: 'exited'; code: number }
  | { kind: 'killed' }
  | { kind: 'timed-out' }
  | { kind: 'not-started'; reason: string };

export interface Child {
  pid: number | undefined;
  stdin: Writable | null;
  ended: Promise<Ending>;
  /** Signals the child and all that it spawned, and waits for the end. */
  stop(signal?: NodeJS.Signals): Promise<Ending>;
}

export interface ChildOptions extends Pick<SpawnOptions, 'cwd' | 'env' | 'stdio'> {
  timeoutMs?: number;
}

const STOP_GRACE_MS = 3000;

/** Starts a program with no shell in between. Its output is discarded unless `stdio` says otherwise. */
export function startChild(argv: readonly string[], { timeoutMs, ...options }: ChildOptions = {}): Child {
  const [program = '', ...args] = argv;
  const child = spawn(program, args, { stdio: 'ignore', ...options, detached: true });
  const { pid } = child;
  if (pid !== undefined) adopt(pid);

  let isRunning = pid !== undefined;
  const signal = (name: NodeJS.Signals): void => {
    if (isRunning && pid !== undefined) signalGroup(pid, name);
  };
  const deadline = timeoutMs === undefined ? undefined : AbortSignal.timeout(timeoutMs);
  deadline?.addEventListener('abort', () => signal('SIGKILL'));

  const ended = new Promise<Ending>((settle) => {
    child.once('error', (error) => settle({ kind: 'not-started', reason: errorCode(error) ?? 'unknown' }));
    child.once('exit', (code) => {
      isRunning = false;
      if (pid !== undefined) reap(pid);
      settle(code === null ? { kind: deadline?.aborted ? 'timed-out' : 'killed' } : { kind: 'exited', code });
    });
  });

  return {
    pid,
    stdin: child.stdin?.on('error', () => {}) ?? null,
    ended,
    stop(name = 'SIGTERM') {
      signal(name);
      const insist = setTimeout(() => signal('SIGKILL'), STOP_GRACE_MS);
      return ended.finally(() => clearTimeout(insist));
    },
  };
}
