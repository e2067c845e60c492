import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { onExit } from 'signal-exit';
import { errorCode } from '../errors.ts';

/** Each child leads a process group of its own, so that whatever it spawns ends with it. */
const groups = new Set<number>();
let stopWatching: (() => void) | undefined;

/** Kills a child's group when this process ends, for any reason short of SIGKILL. */
export function killGroupOnExit(pid: number): void {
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

/** A group's leader starts this soon after it was asked for. A process with its id that started later is another. */
const STARTS_WITHIN_MS = 30_000;

/** Kills a group that another process started, unless its id has gone to a newer program since. */
export async function killGroupStartedAt(pid: number, askedAt: number): Promise<void> {
  const env = { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' };
  const isTheSame = await promisify(execFile)('ps', ['-o', 'lstart=', '-p', String(pid)], { env }).then(
    ({ stdout }) => Date.parse(`${stdout.trim()} UTC`) <= askedAt + STARTS_WITHIN_MS,
    // Exit 1: the leader has ended. While any of its group lives, the system gives the id to no other.
    (error: { code?: unknown }) => error.code === 1,
  );
  if (isTheSame) signalGroup(pid, 'SIGKILL');
}
