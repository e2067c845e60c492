import { createCipheriv, createDecipheriv, createHmac } from 'node:crypto';
import { sha256 } from '../digest.ts';

/** `ps_`, the key's id, and 96 bits of HMAC. */
export const PSEUDONYM = /^ps_[0-9a-f]{6}_[0-9a-f]{24}$/;
/** Finds every pseudonym in a text. */
export const ANY_PSEUDONYM = new RegExp(PSEUDONYM.source.slice(1, -1), 'g');
/** A pseudonym, a dot, and its value encrypted. */
export const REFERENCE = /^(ps_[0-9a-f]{6}_[0-9a-f]{24})\.([\w-]{22,1400})$/;

const MAX_REFERENCE_BYTES = 1024;
const TAG_BYTES = 16;

/** Turns a private value into one that may be stored. `undefined` means that the field is dropped. */
export interface Pseudonymizer {
  pseudonym(text: string): string | undefined;
  reference(text: string): string | undefined;
  /** The next key of the keyring, which other replicas may write with during a rotation. */
  readonly second?: Pseudonymizer | undefined;
}

interface Key {
  secret: string;
  id: string;
  hashing: Buffer;
  sealing: Buffer;
}

/** The pseudonym keys. The first one writes; all of them are tried when looking a value up. */
export class Keyring implements Pseudonymizer {
  readonly second: Keyring | undefined;
  readonly #keys: Key[];

  constructor(secrets: readonly string[]) {
    this.#keys = secrets.map((secret) => ({
      secret,
      id: hmac(secret, 'id').toString('hex', 0, 3),
      hashing: hmac(secret, 'pseudonym'),
      sealing: hmac(secret, 'reference'),
    }));
    this.second = secrets.length > 1 ? new Keyring(secrets.slice(1, 2)) : undefined;
  }

  get isEmpty(): boolean {
    return this.#keys.length === 0;
  }

  /** The ids of the keys, as their pseudonyms show them. The first one writes. */
  get ids(): string[] {
    return this.#keys.map(({ id }) => id);
  }

  /** The same keys, with one that has any of these ids as the one that writes. */
  writingWith(ids: ReadonlySet<string>): Keyring {
    const keys = this.#keys.toSorted((a, b) => Number(ids.has(b.id)) - Number(ids.has(a.id)));
    return new Keyring(keys.map(({ secret }) => secret));
  }

  pseudonym(text: string): string | undefined {
    const [key] = this.#keys;
    return key && pseudonymUnder(key, text);
  }

  /** Every pseudonym that this value may have been stored as. */
  allPseudonyms(text: string): string[] {
    return this.#keys.map((key) => pseudonymUnder(key, text));
  }

  reference(text: string): string | undefined {
    const [key] = this.#keys;
    if (!key || Buffer.byteLength(text) > MAX_REFERENCE_BYTES) return undefined;
    const pseudonym = pseudonymUnder(key, text);
    const cipher = createCipheriv('aes-256-gcm', key.sealing, nonceOf(pseudonym));
    const sealed = Buffer.concat([cipher.update(text), cipher.final(), cipher.getAuthTag()]);
    return `${pseudonym}.${sealed.toString('base64url')}`;
  }

  /** The value inside a reference, unless its key is gone or it was altered. */
  reveal(reference: string): string | undefined {
    const [, pseudonym, encoded] = REFERENCE.exec(reference) ?? [];
    const key = this.#keys.find(({ id }) => pseudonym?.startsWith(`ps_${id}_`));
    if (!key || !pseudonym || !encoded) return undefined;
    const sealed = Buffer.from(encoded, 'base64url');
    const decipher = createDecipheriv('aes-256-gcm', key.sealing, nonceOf(pseudonym));
    decipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    try {
      return Buffer.concat([decipher.update(sealed.subarray(0, -TAG_BYTES)), decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }
}

/** For data that was projected before (a stored event, a replay's stand-in): pseudonyms stay as they are. */
export function keepingPseudonyms(keyring: Pseudonymizer): Pseudonymizer {
  const isKept = (text: string): boolean => PSEUDONYM.test(text) || REFERENCE.test(text);
  return {
    pseudonym: (text) => (isKept(text) ? withoutSeal(text) : keyring.pseudonym(text)),
    reference: (text) => (isKept(text) ? text : keyring.reference(text)),
  };
}

/** The ids of the keys that made the pseudonyms in some stored data. */
export function keyIdsIn(stored: unknown): Set<string> {
  return new Set(JSON.stringify(stored).match(/(?<="ps_)[0-9a-f]{6}(?=_)/g));
}

/** A reference's pseudonym. Any other text is returned unchanged. */
export function withoutSeal(text: string): string {
  return REFERENCE.exec(text)?.[1] ?? text;
}

/** What a pseudonym or a trace's id is recognised by where it may not be kept, as after its purge. */
export function markOf(name: string): string {
  return sha256(name).slice(0, 32);
}

function pseudonymUnder(key: Key, text: string): string {
  return `ps_${key.id}_${createHmac('sha256', key.hashing).update(text).digest('hex').slice(0, 24)}`;
}

// The nonce is the value's own HMAC, so it repeats only when the plaintext does.
function nonceOf(pseudonym: string): Buffer {
  return Buffer.from(pseudonym.slice(-24), 'hex');
}

function hmac(key: string | Buffer, text: string): Buffer {
  return createHmac('sha256', key).update(text).digest();
}
