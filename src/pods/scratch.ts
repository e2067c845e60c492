import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onExit } from 'signal-exit';

export interface ScratchFolder {
  path: string;
  remove(): void;
}

/** A private temporary folder. If this process ends first, even on Ctrl-C, that removes it too. */
export function scratchFolder(): ScratchFolder {
  const path = mkdtempSync(join(tmpdir(), 'firebreak-'));
  const remove = (): void => rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  const forget = onExit(remove, { alwaysLast: true });
  return {
    path,
    remove() {
      forget();
      remove();
    },
  };
}

/** Lends out a scratch folder, and removes it afterwards. */
export async function withScratchFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = scratchFolder();
  try {
    return await use(folder.path);
  } finally {
    folder.remove();
  }
}
