import { $ } from 'zx/core';
import type { Ending } from '../../pods/child.ts';
import { adopt, reap, signalGroup } from '../../pods/groups.ts';
import type { Pod } from './pod.ts';

export interface ProcessPod extends Pod {
  ended: Promise<Ending>;
  /** Asks it to stop, as a rollout does. */
  terminate(): void;
}

/** How long output may trail an exit. Only a child that left the group can hold the pipes open longer. */
const DRAIN_MS = 500;

/** zx keeps all that a process prints, unless it is given a list that forgets. */
class Forgetful extends Array<string | Buffer> {
  override push(): number {
    return 0;
  }
}

/**
 * Starts a real process, in a group of its own, with exactly this environment.
 * @param onOutput Is handed what it prints, which is otherwise discarded.
 */
export function startProcessPod(
  command: readonly string[],
  cwd: string,
  env: Record<string, string>,
  onOutput?: (text: string) => void,
): ProcessPod {
  const output = onOutput ? 'pipe' : 'ignore';
  const nothing = new Forgetful();
  // zx quotes each word, and `exec` makes the agent itself the group's leader.
  const running = $({
    cwd,
    env,
    detached: true,
    nothrow: true,
    quiet: true,
    stdio: ['ignore', output, output],
    store: { stdout: nothing, stderr: nothing, stdall: nothing },
  })`exec -- ${command}`;
  const { pid, child } = running;
  if (pid !== undefined) adopt(pid);
  const pipes = [child?.stdout, child?.stderr];
  for (const pipe of pipes) pipe?.on('data', (chunk: Buffer) => onOutput?.(chunk.toString()));

  let isRunning = pid !== undefined;
  let drain: NodeJS.Timeout | undefined;
  child?.once('exit', () => {
    isRunning = false;
    if (pid !== undefined) reap(pid);
    drain = setTimeout(() => setImmediate(() => pipes.forEach((pipe) => pipe?.destroy())), DRAIN_MS);
  });
  const signal = (name: NodeJS.Signals): void => {
    if (isRunning && pid !== undefined) signalGroup(pid, name);
  };
  return {
    ended: running.then(({ exitCode }): Ending => {
      clearTimeout(drain);
      return exitCode === null ? { kind: 'killed' } : { kind: 'exited', code: exitCode };
    }),
    kill: () => signal('SIGKILL'),
    terminate: () => signal('SIGTERM'),
    freeze: () => signal('SIGSTOP'),
    thaw: () => signal('SIGCONT'),
  };
}
