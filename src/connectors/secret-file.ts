import { dirname, resolve } from 'node:path';
import type { ConfigOf } from '../config/connectors.ts';
import { readSecret } from '../config/secrets.ts';
import { checkWritable, replaceFile } from './files.ts';
import type { SecretStore, Declaration } from '../plugin/kinds.ts';

/** A file that holds one credential. */
export function secretFile({ path }: ConfigOf<'secret-file'>, { root }: Declaration): SecretStore {
  const file = resolve(root, path);
  return {
    read: async () => readSecret({ file: path }, root),
    write: (credential) => replaceFile(file, `${credential}\n`),
    checkAccess: () => checkWritable(dirname(file)),
  };
}
