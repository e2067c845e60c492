import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { PACKAGE_ROOT } from '../package-root.ts';

const FLUSH_MAIN = join(PACKAGE_ROOT, 'dist/src/store/flush-main.js');

/**
 * Sends an open SQLite database's writes to the disk as they are made. Left alone, a large transaction goes in one
 * burst at its commit, and every lease's commit queues behind that.
 * @returns What stops it. Close the database first, since to close any descriptor of a file drops the process's locks on it.
 */
export function keepFlushing(file: string): () => Promise<void> {
  const descriptors = [file, `${file}-wal`].map((path) => openSync(path, 'r+'));
  // A disk that fails is for SQLite to report.
  const thread = new Worker(FLUSH_MAIN, { workerData: descriptors }).on('error', () => {});
  return async () => {
    await thread.terminate();
    for (const descriptor of descriptors) closeSync(descriptor);
  };
}
