import { InputError } from './errors.ts';

const UTF8 = new TextDecoder('utf-8', { fatal: true });

/**
 * Bytes as text, without a byte-order mark. A lenient decoder would give every letter of another encoding
 * the same stand-in, so that different words compare equal.
 */
export function decodeText(bytes: Uint8Array): string {
  try {
    return UTF8.decode(bytes);
  } catch {
    throw new InputError('not valid UTF-8 text');
  }
}
