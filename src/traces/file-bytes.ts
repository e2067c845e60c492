import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';

const CHUNK_BYTES = 256 * 1024;

/** A file's bytes, with its first chunk at hand so that its kind can be told. */
export interface Bytes {
  head: Buffer;
  /** Every chunk, the first included. */
  chunks: AsyncIterable<Buffer>;
}

/** Opens a file or a pipe, and unzips it if it is gzipped. Text comes as UTF-8. */
export async function openBytes(path: string): Promise<Bytes> {
  const file = await peek(createReadStream(path, { highWaterMark: CHUNK_BYTES }));
  const isGzipped = file.head[0] === 0x1f && file.head[1] === 0x8b;
  // An error reaches whoever reads the last stream, so the callback has nothing to do.
  const plain = isGzipped
    ? await peek(pipeline(file.chunks, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}))
    : file;
  // Windows PowerShell's `>` writes UTF-16, and says so.
  return plain.head[0] === 0xff && plain.head[1] === 0xfe ? peek(fromUtf16(plain.chunks)) : plain;
}

async function* fromUtf16(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder('utf-16le', { fatal: true });
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
  yield Buffer.from(decoder.decode());
}

async function peek(source: AsyncIterable<Buffer>): Promise<Bytes> {
  const iterator = source[Symbol.asyncIterator]();
  const first = await iterator.next();
  const head = first.done ? Buffer.alloc(0) : first.value;
  async function* chunks(): AsyncGenerator<Buffer> {
    try {
      yield head;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return { head, chunks: chunks() };
}
