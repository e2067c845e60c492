import { isUtf8 } from 'node:buffer';
import { pipeline, Readable, type Transform } from 'node:stream';
import { createGunzip, createGzip, createInflate, type Zlib } from 'node:zlib';
import { errorCode } from '../../../errors.ts';

export type Chunks = AsyncIterable<Buffer>;

/** Content that cannot be searched. The message is the cause, as a clause, and quotes none of it. */
export class UnsearchableError extends Error {
  override readonly name = 'UnsearchableError';
}

/** A wrapping that can be taken off and put back. */
interface Layer {
  signature: RegExp;
  unwrap(chunks: Chunks): Chunks;
  wrap?: (chunks: Chunks) => Chunks;
}

const HEAD_BYTES = 16 * 1024;
const MAX_LAYERS = 3;
export const MAX_BYTES = 2 ** 31;
export const TOO_LARGE = 'it holds more than 2 GiB';

// Signatures are matched against bytes as Latin-1, and so hold control characters.
/* oxlint-disable no-control-regex */
const LAYERS: Layer[] = [
  { signature: /^\x1f\x8b/, unwrap: through(createGunzip), wrap: through(createGzip) },
  { signature: /^\x78[\x01\x9c\xda]/, unwrap: through(createInflate) },
  // What Excel calls "Unicode text", and what PowerShell writes.
  { signature: /^\xff\xfe/, unwrap: recoded('utf-16le', 'utf8'), wrap: recoded('utf-8', 'utf16le') },
];
export const ZIP = /^PK(?:\x03\x04|\x05\x06)/;
/** Some of these can pass for text, and the rest deserve their names. */
const OPAQUE: [signature: RegExp, what: string][] = [
  [/^\s*%PDF-/, 'a PDF'],
  [/^PAR1[\0-\x1f]/, 'Parquet'],
  [/^\x28\xb5\x2f\xfd/, 'compressed with Zstandard'],
  [/^BZh\d1AY&SY/, 'compressed with bzip2'],
  [/^\xfd7zXZ/, 'compressed with xz'],
  [/^\x04\x22\x4d\x18/, 'compressed with LZ4'],
  [/^\s*"?H4sI[\w+/-]{12}/, 'compressed, in base64'],
];
/** No text has these, in any encoding of single bytes. */
const CONTROL = /[\0-\x06\x0e-\x19\x1c-\x1f]/;
/** Letters in UTF-16 or UTF-32. */
const WIDE = /[^\0]\0{1,3}[^\0]\0{1,3}[^\0]/;
/* oxlint-enable no-control-regex */

export interface Unwrapped {
  /** The first bytes, as Latin-1. */
  head: string;
  chunks: Chunks;
  isWrapped: boolean;
  /** Wraps other bytes as these were, where that can be done. */
  wrap: Layer['wrap'];
}

/** Takes off each wrapping that the first bytes show, whatever the name says. */
export async function unwrap(source: Chunks, depth = 0): Promise<Unwrapped> {
  const { head, chunks } = await peek(source);
  const layer = LAYERS.find(({ signature }) => signature.test(head));
  if (!layer || depth === MAX_LAYERS) return { head, chunks, isWrapped: false, wrap: (bytes) => bytes };
  const inner = await unwrap(layer.unwrap(chunks), depth + 1);
  const [first, second] = [inner.wrap, layer.wrap];
  return { ...inner, isWrapped: true, wrap: first && second && ((bytes) => second(first(bytes))) };
}

export function opaqueFormat(head: string): string | undefined {
  return OPAQUE.find(([signature]) => signature.test(head))?.[1];
}

/** Whether these bytes are UTF-8 text, with nothing to unwrap. */
export function isPlainText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0) && !opaqueFormat(bytes.toString('latin1', 0, 32));
}

/** Tells text from other bytes as they pass. */
export class TextCheck {
  #isUtf8 = true;
  #hasControl = false;
  #hasNul = false;
  #isWide = false;
  #unfinished: Buffer = Buffer.alloc(0);

  async *watch(chunks: Chunks): Chunks {
    for await (const chunk of chunks) {
      this.#hasNul ||= chunk.includes(0);
      const bytes = chunk.toString('latin1');
      this.#hasControl ||= CONTROL.test(bytes);
      this.#isWide ||= this.#hasNul && WIDE.test(bytes);
      if (this.#isUtf8) this.#checkUtf8(Buffer.concat([this.#unfinished, chunk]));
      yield chunk;
    }
  }

  /**
   * `padded` is UTF-8 with NULs, as in a fixed-width export or a log that was truncated under its writer.
   * `8-bit` is text in some older encoding, such as Windows-1252.
   */
  get kind(): 'utf-8' | 'padded' | '8-bit' | 'binary' {
    if (this.#isUtf8 && isUtf8(this.#unfinished) && !this.#isWide) return this.#hasNul ? 'padded' : 'utf-8';
    return this.#hasControl ? 'binary' : '8-bit';
  }

  /** The last character may go on in the next chunk, so it is held back. */
  #checkUtf8(bytes: Buffer): void {
    const last = Math.max(
      0,
      bytes.findLastIndex((byte) => byte < 0x80 || byte >= 0xc0),
    );
    this.#isUtf8 = isUtf8(bytes.subarray(0, last)) && bytes.length - last <= 4;
    this.#unfinished = bytes.subarray(last);
  }
}

/** Bytes in memory as a stream, in parts that each hold the thread only for a moment. */
export async function* chunksOf(bytes: Uint8Array): Chunks {
  for (let at = 0; at < bytes.length; at += 4 * HEAD_BYTES) {
    if (at > 0) await new Promise(setImmediate);
    yield Buffer.from(bytes.subarray(at, at + 4 * HEAD_BYTES));
  }
}

async function peek(source: Chunks): Promise<{ head: string; chunks: Chunks }> {
  const iterator = source[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (start.length < HEAD_BYTES) {
    const { done, value } = await iterator.next();
    if (done) break;
    start = Buffer.concat([start, value]);
  }
  async function* all(): Chunks {
    let size = start.length;
    yield start;
    for await (const chunk of { [Symbol.asyncIterator]: () => iterator }) {
      size += chunk.length;
      if (size > MAX_BYTES) throw new UnsearchableError(TOO_LARGE);
      yield chunk;
    }
  }
  return { head: start.toString('latin1', 0, HEAD_BYTES), chunks: all() };
}

function through(create: () => Transform & Zlib): (chunks: Chunks) => Chunks {
  return async function* (chunks) {
    const damaged = new UnsearchableError('it is compressed, and damaged');
    const zlib = create();
    let given = 0;
    const source = Readable.from(chunks).on('data', (chunk: Buffer) => (given += chunk.length));
    try {
      yield* pipeline(source, zlib, () => {});
    } catch (error) {
      throw errorCode(error)?.startsWith('Z_') ? damaged : error;
    }
    // zlib passes over what follows the compressed data in silence.
    if (zlib.bytesWritten < given) throw damaged;
  };
}

function recoded(from: string, to: BufferEncoding): (chunks: Chunks) => Chunks {
  return async function* (chunks) {
    const decoder = new TextDecoder(from, { fatal: true, ignoreBOM: true });
    try {
      for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }), to);
      decoder.decode();
    } catch (error) {
      throw errorCode(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA'
        ? new UnsearchableError('it is not text')
        : error;
    }
  };
}
