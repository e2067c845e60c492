import { rename, stat, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { ConfigOf } from '../config/connectors.ts';
import { readSecret } from '../config/secrets.ts';
import type { SecretStore, Site } from './kinds.ts';

/** A file that holds one credential. A reader sees the old one or the new one, never half of each. */
export function secretFile({ path }: ConfigOf<'secret-file'>, { root }: Site): SecretStore {
  const file = resolve(root, path);
  return {
    read: async () => readSecret({ file: path }, root),
    async write(credential) {
      await writeFile(`${file}.draft`, `${credential}\n`, { mode: (await stat(file)).mode, flush: true });
      await rename(`${file}.draft`, file);
    },
  };
}
