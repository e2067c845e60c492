import { join } from 'node:path';
import { PACKAGE_ROOT } from '../package-root.ts';
import { startChild } from '../pods/child.ts';
import { COMPACT_EXITS } from './compact-exits.ts';
import { connectionOf } from './connection.ts';
import type { Store } from './database.ts';
import { DiskError } from './failures.ts';

const COMPACT_MAIN = join(PACKAGE_ROOT, 'dist/src/store/compact-main.js');

/**
 * Rewrites SQLite's files without the bytes of deleted rows; `secure_delete` misses the copies that page splits
 * leave behind. Reads go on meanwhile, and writes wait. Returns false if it must be done again: another process
 * was using the old pages, or it was interrupted.
 */
export async function compact(store: Store, { givesWay = true } = {}): Promise<boolean> {
  const connection = connectionOf(store);
  if (!connection.sqlite) return true;
  // One that began before the caller's delete does not count.
  while (connection.rewrite) await connection.rewrite.ended;
  // A process, since a thread that is inside SQLite cannot be stopped.
  const child = startChild([process.execPath, COMPACT_MAIN, connection.sqlite.name], { env: {} });
  const ended = child.ended.finally(() => (connection.rewrite = undefined));
  connection.rewrite = { ended, interrupt: () => void (givesWay && child.stop('SIGKILL')) };
  const ending = await ended;
  const code = ending.kind === 'exited' ? ending.code : undefined;
  if (code === COMPACT_EXITS.noSpace)
    throw new DiskError('Rewriting the store takes free disk space of twice its size. Free some space.');
  return code === COMPACT_EXITS.done;
}

export function isCompacting(store: Store): boolean {
  return connectionOf(store).rewrite !== undefined;
}

/** Makes way for a write that cannot wait. SQLite rolls the rewrite back, and whoever asked for it asks again. */
export function interruptCompaction(store: Store): void {
  connectionOf(store).rewrite?.interrupt();
}
