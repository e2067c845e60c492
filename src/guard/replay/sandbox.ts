import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../../errors.ts';
import { digest } from '../../digest.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { callKey } from './recording.ts';

/**
 * Lands a write in its recording's namespace: a folder with one file for each identity. The file is created
 * only if it is absent, which the system decides atomically, so any number of replays leave one write.
 */
export function writeToSandbox(sandbox: string, write: TraceEvent): void {
  const namespace = join(sandbox, write.trace_id);
  mkdirSync(namespace, { recursive: true, mode: 0o700 });
  const file = join(namespace, digest([write.name, write.identity ?? callKey(write)]));
  try {
    writeFileSync(file, `${JSON.stringify({ v: 1, tool: write.name })}\n`, { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
}

/** How many writes a recording's namespace holds. */
export function writesIn(sandbox: string, traceId: string): number {
  const namespace = join(sandbox, traceId);
  return existsSync(namespace) ? readdirSync(namespace).length : 0;
}
