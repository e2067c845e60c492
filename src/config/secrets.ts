import { resolve } from 'node:path';
import { z } from 'zod';
import { InputError } from '../errors.ts';
import { EnvName } from './fields.ts';
import { readTextFile } from './files.ts';

/** Where a secret is kept. A file never holds the secret itself. */
export const Secret = z.union(
  [z.strictObject({ env: EnvName }), z.strictObject({ file: z.string().min(1) })],
  'must be { env: NAME } or { file: PATH }, never the secret itself',
);
export type Secret = z.infer<typeof Secret>;

/** Reads a secret afresh, so that a rotated one is picked up. Files are relative to `root`. */
export function readSecret(secret: Secret, root: string): string {
  const value = (
    'env' in secret ? process.env[secret.env] : readTextFile(resolve(root, secret.file))
  )?.trim();
  if (value) return value;
  const place = 'env' in secret ? `The variable ${secret.env}` : `The file ${secret.file}`;
  throw new InputError(`${place} should hold a secret, and is empty. Set it, or change firebreak.yaml.`);
}
