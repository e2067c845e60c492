import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, rmSync, writeFileSync } from 'node:fs';
import { errorCode } from '../errors.ts';
import { Keyring } from '../policy/keyring.ts';
import type { PolicyProject } from './policy-config.ts';
import { statePath, writableStatePath } from './project-folder.ts';
import { readSecret } from './secrets.ts';

const KEY_FILE = 'pseudonym.key';

/**
 * The configured keys, or else the one in the state folder.
 * @param generate Whether to make that one if it is missing. Beside a remote server it would match nothing.
 */
export function loadKeyring(project: PolicyProject, { generate }: { generate: boolean }): Keyring {
  const { pseudonymKeys } = project.config;
  if (pseudonymKeys) return new Keyring(pseudonymKeys.map((key) => readSecret(key, project.root)));
  const file = statePath(project, KEY_FILE);
  if (!existsSync(file)) {
    if (!generate) return new Keyring([]);
    generateKey(writableStatePath(project, KEY_FILE));
  }
  return new Keyring([readSecret({ file }, project.root)]);
}

// A link appears whole or not at all, so processes that start together agree on one key.
function generateKey(file: string): void {
  const draft = `${file}.${process.pid}`;
  writeFileSync(draft, `${randomBytes(32).toString('hex')}\n`, { mode: 0o600, flush: true });
  try {
    linkSync(draft, file);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  } finally {
    rmSync(draft);
  }
}
