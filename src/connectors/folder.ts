import { createReadStream } from 'node:fs';
import { readdir, rm, stat } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import type { ConfigOf } from '../config/connectors.ts';
import { unreadable } from '../config/files.ts';
import { errorCode, InputError } from '../errors.ts';
import { checkWritable } from './files.ts';
import type { DataStore, Selector, Declaration } from './kinds.ts';
import { Mentions } from './mentions.ts';
import { EVERY_PART, termsFor } from './selector.ts';

/** A folder of exports. A file matches if it was being written in the window and its path or text has a value. */
export function folder({ path }: ConfigOf<'folder'>, { name, root }: Declaration): DataStore {
  const top = resolve(root, path);

  // A file's name can be the very data that leaked, so errors name only the folder.
  function failure(error: unknown): never {
    if (error instanceof InputError) throw error;
    throw new InputError(
      `${name} has a file that cannot be read or deleted (${errorCode(error)}). Check its owner.`,
    );
  }

  async function matching(selector: Selector): Promise<string[]> {
    const mentions = new Mentions(termsFor(name, EVERY_PART, selector));
    const entries = await readdir(top, { recursive: true, withFileTypes: true }).catch((error: unknown) => {
      throw unreadable(top, error);
    });
    const files: string[] = [];
    for (const entry of entries.filter((found) => found.isFile())) {
      const file = join(entry.parentPath, entry.name);
      try {
        if (!(await wasWrittenIn(selector, file))) continue;
        if (await mentions.areInFile(relative(top, file), () => createReadStream(file))) files.push(file);
      } catch (error) {
        if (errorCode(error) !== 'ENOENT') failure(error);
      }
    }
    return files;
  }

  return {
    selectsBy: EVERY_PART,
    count: async (selector) => (await matching(selector)).length,
    async remove(selector) {
      for (const file of await matching(selector)) await rm(file, { force: true }).catch(failure);
    },
    checkAccess: () => checkWritable(top),
  };
}

/** A file that was begun before the window ended and added to afterwards may hold the leak too. */
async function wasWrittenIn({ since, until }: Selector, file: string): Promise<boolean> {
  const { mtimeMs, birthtimeMs } = await stat(file);
  return mtimeMs >= since && Math.floor(Math.min(birthtimeMs || mtimeMs, mtimeMs)) <= until;
}
