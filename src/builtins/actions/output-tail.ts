import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync, openSync, readSync, unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';

const TAIL_BYTES = 4096;

/**
 * Where a command prints, so that the end of it can be read. It is a file with no name: through a pipe, a worker's
 * death would kill the command halfway.
 */
export class OutputTail {
  readonly fd: number;

  constructor() {
    const file = join(tmpdir(), `firebreak-output-${randomUUID()}`);
    this.fd = openSync(file, 'ax+', 0o600);
    unlinkSync(file);
  }

  /** Reads the end, and closes the file. */
  take(): string {
    const start = Math.max(0, fstatSync(this.fd).size - TAIL_BYTES);
    const bytes = Buffer.alloc(TAIL_BYTES);
    const text = bytes.toString('utf8', 0, readSync(this.fd, bytes, 0, TAIL_BYTES, start));
    closeSync(this.fd);
    // A purge finds whole words, so the part of one that the cut left is dropped.
    return stripVTControlCharacters(start > 0 ? `…${text.replace(/^\S*/, '')}` : text)
      .replaceAll('\0', '')
      .trim();
  }
}
