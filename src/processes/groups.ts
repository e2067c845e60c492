import { onExit } from 'signal-exit';
import { errorCode } from '../errors.ts';

/** Each child leads a process group of its own, so that whatever it spawns ends with it. */
const groups = new Set<number>();
let stopWatching: (() => void) | undefined;

/** Kills a child's group when this process ends, for any reason short of SIGKILL. */
export function adopt(pid: number): void {
  groups.add(pid);
  stopWatching ??= onExit(() => {
    for (const group of groups) signalGroup(group, 'SIGKILL');
  });
}

/** Kills what is left of a child's group once the child has exited, and forgets it. */
export function reap(pid: number): void {
  signalGroup(pid, 'SIGKILL');
  groups.delete(pid);
}

/** Returns whether the group still had a process to signal. Signal 0 only asks. */
export function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-pid, signal);
  } catch (error) {
    if (errorCode(error) === 'ESRCH' || errorCode(error) === 'EPERM') return false;
    throw error;
  }
}
