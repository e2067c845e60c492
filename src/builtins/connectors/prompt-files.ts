import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { Path } from '../../config/fields.ts';
import { readTextFile, unreadable } from '../../config/files.ts';
import { InputError } from '../../errors.ts';
import { defineConnector } from '../../plugin/connector.ts';
import { checkWritable, replaceFile } from './files.ts';
import type { PromptRef, PromptStore, Declaration } from '../../plugin/kinds.ts';

const Settings = z.strictObject({ path: Path });
type Settings = z.infer<typeof Settings>;

export const promptFiles = defineConnector({
  type: 'prompt-files',
  settings: Settings,
  prompts: openPromptStore,
});

/** Named texts: a folder's files, or a ConfigMap's keys, which a pod sees as files. */
export interface NamedTexts {
  names(): Promise<string[]>;
  read(name: string): Promise<string>;
  write(name: string, text: string): Promise<void>;
  changedAt(name: string): Promise<number | undefined>;
}

/** Prompts in which `support.v2` or `support.v2.md` holds a version's text, and `support.production` says `2`. */
export function promptsInTexts(who: string, source: NamedTexts): PromptStore {
  async function labelOf({ name, label }: PromptRef): Promise<string> {
    const entry = `${name}.${label}`;
    if ((await source.names()).includes(entry)) return entry;
    throw new InputError(`${who} has no ${entry}. Add it, holding the number of the live version.`);
  }

  async function versions({ name }: PromptRef): Promise<string[]> {
    const numbers = (await source.names())
      .filter((entry) => entry.startsWith(name))
      .flatMap((entry) => /^\.v(\d+)(?:\.[a-z]\w*)?$/i.exec(entry.slice(name.length))?.[1] ?? []);
    return [...new Set(numbers)].toSorted((a, b) => Number(a) - Number(b));
  }

  return {
    versions,
    changedAt: async (prompt) => source.changedAt(await labelOf(prompt)),
    async live(prompt) {
      const entry = await labelOf(prompt);
      const version = /^v?(\d+)$/i.exec((await source.read(entry)).trim())?.[1];
      if (version !== undefined) return version;
      throw new InputError(`${entry} in ${who} must hold only the number of the live version.`);
    },
    async makeLive(prompt, version) {
      if (!(await versions(prompt)).includes(version)) {
        throw new InputError(`${who} has no such version of ${prompt.name}. Name one that it has.`);
      }
      await source.write(await labelOf(prompt), `${version}\n`);
    },
  };
}

function openPromptStore({ path }: Settings, { name, root }: Declaration): PromptStore {
  const top = resolve(root, path);
  const source: NamedTexts = {
    names: () =>
      readdir(top).catch((error: unknown) => {
        throw unreadable(top, error);
      }),
    read: async (file) => readTextFile(join(top, file)),
    changedAt: async (file) => (await stat(join(top, file))).mtimeMs,
    write: (file, text) => replaceFile(join(top, file), text),
  };
  return { ...promptsInTexts(name, source), checkAccess: () => checkWritable(top) };
}
