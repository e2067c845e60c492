import type { Mentions } from '../mentions.ts';
import type { Chunks } from './bytes.ts';

/** Far longer than a value in any of these encodings. */
const OVERLAP = 4096;
/** Lines as mail wraps them, or one word. */
const BASE64 = /(?:[A-Za-z0-9+/]{60,76}\r?\n)+[A-Za-z0-9+/]*|[\w+/-]{16,}/g;

/** Looks, as text passes, for a value in a form that is no ground to delete anything, and too likely to pass over. */
export class HiddenMentions {
  /** The first that was seen, as a clause. */
  found: string | undefined;
  readonly #mentions: Mentions;
  #isQuotedPrintable = false;

  constructor(mentions: Mentions) {
    this.#mentions = mentions;
  }

  async *watch(chunks: Chunks): Chunks {
    let tail = '';
    for await (const chunk of chunks) {
      const bytes = tail + chunk.toString('latin1');
      this.found ??= this.#search(bytes);
      tail = bytes.slice(-OVERLAP);
      yield chunk;
    }
  }

  #search(bytes: string): string | undefined {
    const mentions = this.#mentions;
    if (mentions.areIn(fromBase64(bytes))) return 'it holds a value in base64';
    this.#isQuotedPrintable ||= /quoted-printable/i.test(bytes);
    if (this.#isQuotedPrintable && mentions.areIn(fromQuotedPrintable(bytes)))
      return 'it holds a value in quoted-printable mail';
    const isGlued = mentions.unspaced.some((value) => bytes.includes(Buffer.from(value).toString('latin1')));
    return isGlued ? 'it holds a value that may be part of a longer word' : undefined;
  }
}

function fromBase64(bytes: string): string {
  const texts: string[] = [];
  for (const { 0: run, index } of bytes.matchAll(BASE64)) {
    // The first run may have begun before these bytes, at any of its four places.
    for (const skip of index < 80 ? [0, 1, 2, 3] : [0])
      texts.push(Buffer.from(run.slice(skip), 'base64').toString());
  }
  return texts.join('\n');
}

function fromQuotedPrintable(bytes: string): string {
  const decoded = bytes
    .replaceAll(/=\r?\n/g, '')
    .replaceAll(/=([0-9A-F]{2})/g, (_escape, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  return Buffer.from(decoded, 'latin1').toString();
}
