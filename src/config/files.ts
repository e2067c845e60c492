import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { errorCode, InputError } from '../errors.ts';

/** Reads a text file that a person wrote or saved. */
export function readTextFile(path: string, limitMib = 1): string {
  try {
    if (statSync(path).size <= limitMib * 2 ** 20) return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw unreadable(path, error);
  }
  throw new InputError(`${shownPath(path)}: the file is larger than the limit of ${limitMib} MiB.`);
}

/** A reader sees the old file or the new one, and never half of it. */
export function writeWhole(path: string, text: string, mode?: number): void {
  const draft = `${path}.${process.pid}.draft`;
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(draft, text, { mode });
    renameSync(draft, path);
  } catch (error) {
    throw unwritable(path, error);
  }
}

/** Every file in a folder, at any depth, in order. */
export function filesUnder(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .toSorted();
}

const CAUSES = new Map([
  ['ENOENT', 'there is no such file'],
  ['EISDIR', 'this is a folder'],
  ['EACCES', 'permission denied'],
  ['ENOSPC', 'the disk is full'],
]);

export function unreadable(path: string, error: unknown): InputError {
  const code = errorCode(error);
  const cause = CAUSES.get(code ?? '') ?? `cannot be read (${code})`;
  return new InputError(`${shownPath(path)}: ${cause}. Check the path.`);
}

export function unwritable(path: string, error: unknown): InputError {
  const code = errorCode(error);
  const cause = code === 'ENOENT' ? 'its folder does not exist' : (CAUSES.get(code ?? '') ?? code);
  return new InputError(
    `${shownPath(path)}: cannot be written (${cause}). Check the path, its owner and the disk.`,
  );
}

/** A path as the user would type it from here. */
export function shownPath(path: string): string {
  const near = relative(process.cwd(), path);
  return near.startsWith('../..') ? path : near || '.';
}
