import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { errorCode } from '../errors.ts';
import { sha256 } from '../digest.ts';
import type { ReplicaProcess } from '../policy/halt.ts';

let space: string | null | undefined;

/** This process, as another one in the same PID namespace can find it. Only Linux says which that is. */
export function thisProcess(): ReplicaProcess | undefined {
  if (space === undefined) space = readSpace();
  return space === null ? undefined : { space, pid: process.pid };
}

/** Whether a process can be seen from here to have ended. One whose id is in use again cannot. */
export function hasEnded(other: ReplicaProcess): boolean {
  if (other.space !== thisProcess()?.space) return false;
  try {
    process.kill(other.pid, 0);
    return false;
  } catch (error) {
    return errorCode(error) === 'ESRCH';
  }
}

function readSpace(): string | null {
  try {
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    // Machines that were cloned from one snapshot share a boot id, and differ in name.
    return sha256(`${hostname()} ${boot} ${readlinkSync('/proc/self/ns/pid')}`).slice(0, 16);
  } catch {
    return null;
  }
}
