import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { PACKAGE_ROOT } from '../package-root.ts';

const FLUSH_MAIN = join(PACKAGE_ROOT, 'dist/src/store/flush-main.js');

/**
 * Sends this process's writes to the disk as they are made. Left alone, a large transaction or SQLite's scratch copy
 * of a database goes in one burst, and every lease's commit queues behind that.
 * @returns What stops it.
 */
export function keepFlushing(): () => Promise<unknown> {
  // The work is as sound without it.
  const thread = new Worker(FLUSH_MAIN).on('error', () => {});
  return () => thread.terminate();
}
