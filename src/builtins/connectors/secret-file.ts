import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { Path } from '../../config/fields.ts';
import { readSecret } from '../../config/secrets.ts';
import { defineConnector } from '../../plugin/connector.ts';
import { checkWritable, replaceFile } from './files.ts';
import type { SecretStore, Declaration } from '../../plugin/kinds.ts';

const Settings = z.strictObject({ path: Path });
type Settings = z.infer<typeof Settings>;

export const secretFile = defineConnector({
  type: 'secret-file',
  settings: Settings,
  secret: openSecretStore,
});

/** A file that holds one credential. */
function openSecretStore({ path }: Settings, { root }: Declaration): SecretStore {
  const file = resolve(root, path);
  return {
    read: async () => readSecret({ file: path }, root),
    write: (credential) => replaceFile(file, `${credential}\n`),
    checkAccess: () => checkWritable(dirname(file)),
  };
}
