import { closeSync, mkdirSync, openSync, readdirSync, readSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { errorCode, InputError } from '../errors.ts';
import { decodeText } from '../text.ts';

const CHUNK_BYTES = 64 * 1024;

/** Reads a text file that a person wrote or saved, or a pipe. */
export function readTextFile(path: string, limitMib = 1): string {
  const bytes = readUpTo(path, limitMib * 2 ** 20);
  if (!bytes)
    throw new InputError(`${shownPath(path)}: the file is larger than the limit of ${limitMib} MiB.`);
  try {
    return decodeText(bytes);
  } catch {
    const [sound = ''] = bytes.toString().split('\uFFFD', 1);
    const line = sound.split(/\r\n?|\n/).length;
    throw new InputError(`${shownPath(path)}:${line}: this is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** A pipe has no size to ask for, so what arrives is counted. */
function readUpTo(path: string, limit: number): Buffer | undefined {
  const chunks: Buffer[] = [];
  let file: number | undefined;
  try {
    file = openSync(path, 'r');
    for (let size = 0; size <= limit;) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      const read = readSync(file, chunk);
      if (read === 0) return Buffer.concat(chunks);
      chunks.push(chunk.subarray(0, read));
      size += read;
    }
    return undefined;
  } catch (error) {
    throw unreadable(path, error);
  } finally {
    if (file !== undefined) closeSync(file);
  }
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
