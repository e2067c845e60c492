import { $ } from 'zx/core';
import type { Ending } from '../../processes/child.ts';
import { adopt, reap, signalGroup } from '../../processes/groups.ts';
import type { Pod } from './pod.ts';

export interface ProcessPod extends Pod {
  /** Asks it to stop, as a rollout does. */
  terminate(): void;
}

/** Starts a real process, in a group of its own, with exactly this environment. Its output is discarded. */
export function startProcessPod(
  command: readonly string[],
  cwd: string,
  env: Record<string, string>,
): ProcessPod {
  // zx quotes each word, and `exec` makes the agent itself the group's leader.
  const running = $({
    cwd,
    env,
    detached: true,
    nothrow: true,
    quiet: true,
    stdio: 'ignore',
  })`exec -- ${command}`;
  const { pid } = running;
  if (pid !== undefined) adopt(pid);
  let isRunning = pid !== undefined;
  const signal = (name: NodeJS.Signals): void => {
    if (isRunning && pid !== undefined) signalGroup(pid, name);
  };
  return {
    ended: running.then(({ exitCode }): Ending => {
      isRunning = false;
      if (pid !== undefined) reap(pid);
      return exitCode === null ? { kind: 'killed' } : { kind: 'exited', code: exitCode };
    }),
    kill: () => signal('SIGKILL'),
    terminate: () => signal('SIGTERM'),
  };
}
