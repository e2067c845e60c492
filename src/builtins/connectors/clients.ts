import { readSecret, type Secret } from '../../config/secrets.ts';
import { errorCode, InputError } from '../../errors.ts';
import type { Declaration } from '../../plugin/kinds.ts';

/** Waits for the import of a vendor's client, which only those who use that vendor install. */
export async function optionalClient<T>(who: string, name: string, loading: Promise<T>): Promise<T> {
  return loading.catch((error: unknown) => {
    if (errorCode(error) !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new InputError(`${who} needs the package ${name}. Run \`npm install ${name}\` beside Firebreak.`);
  });
}

/** A database's address. Given anything less, a client would quietly use this machine's own server. */
export function readAddress(secret: Secret, { name, root }: Declaration, schemes: readonly string[]): string {
  const address = readSecret(secret, root);
  const url = URL.parse(address);
  if (url?.hostname && schemes.includes(url.protocol.slice(0, -1))) return address;
  throw new InputError(
    `The \`url\` of ${name} must hold an address like ${schemes[0]}://user:password@host.`,
  );
}

export function bearer(token: Secret | undefined, root: string): Record<string, string> {
  return token ? { authorization: `Bearer ${readSecret(token, root)}` } : {};
}
