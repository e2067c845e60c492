import { execFileSync } from 'node:child_process';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

/** A temporary folder with these files, in which `firebreak` can be imported. It goes when the test ends. */
export function folderWith(files: Record<string, string> = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'firebreak-test-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  mkdirSync(join(root, 'node_modules'));
  symlinkSync(CHECKOUT, join(root, 'node_modules', 'firebreak'));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
  return root;
}

/**
 * The files under a folder that hold any of these strings. Another process reads them: to close a file drops this
 * one's locks on it, and a SQLite database that is open here would then have its shared memory cut from under it.
 */
export function filesHolding(folder: string, needles: string[]) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((file) => {
      const bytes = execFileSync('cat', [file], { maxBuffer: Infinity });
      return needles.some((needle) => bytes.includes(needle));
    });
}

export function readJsonLines(file: string) {
  return readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}
