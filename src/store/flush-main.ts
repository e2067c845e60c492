// The thread that `keepFlushing` starts. It borrows the open descriptors, since a scratch file has no name, and to close
// one of its own would drop the process's locks on that file.
import { fdatasyncSync, fstatSync, readdirSync } from 'node:fs';

const EVERY_MS = 10;

function flush(descriptor: number): void {
  try {
    if (fstatSync(descriptor).isFile()) fdatasyncSync(descriptor);
  } catch {
    // It has been closed since it was listed.
  }
}

setInterval(() => readdirSync('/dev/fd').map(Number).forEach(flush), EVERY_MS);
