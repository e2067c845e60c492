import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { ConfigOf } from '../config/connectors.ts';
import { unreadable } from '../config/yaml-file.ts';
import type { DataStore, Selector, Site } from './kinds.ts';
import { mentionOf } from './selector.ts';

/** A folder of exports. A file matches if it changed in the window and its name or text names the subject. */
export function folder({ path }: ConfigOf<'folder'>, { root }: Site): DataStore {
  const top = resolve(root, path);

  async function matching(selector: Selector): Promise<string[]> {
    const { since, until } = selector;
    const entries = await readdir(top, { recursive: true, withFileTypes: true }).catch((error: unknown) => {
      throw unreadable(top, error);
    });
    const mention = mentionOf(selector);
    const files: string[] = [];
    for (const entry of entries.filter((found) => found.isFile())) {
      const file = join(entry.parentPath, entry.name);
      const { mtimeMs } = await stat(file);
      if (mtimeMs < since || mtimeMs > until) continue;
      if (!mention || mention.test(entry.name) || mention.test(await readFile(file, 'utf8')))
        files.push(file);
    }
    return files;
  }

  return {
    selectsBy: ['subject', 'recipient', 'traces', 'window'],
    count: async (selector) => (await matching(selector)).length,
    async remove(selector) {
      for (const file of await matching(selector)) await rm(file);
    },
  };
}
