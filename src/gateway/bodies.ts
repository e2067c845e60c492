import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { Readable, type Transform } from 'node:stream';
import { brotliDecompressSync, createBrotliDecompress, createUnzip, unzipSync } from 'node:zlib';
import { notePassing } from '../heap.ts';
import { GatewayError } from './errors.ts';
import { endToEnd, headerOf } from './headers.ts';
import type { Exchange, Outgoing } from './exchange.ts';

export const MIB = 2 ** 20;
/** How much of a request or an answer is read for its fields. The rest streams through unread. */
export const MAX_READ_BYTES = 4 * MIB;

const ZLIB_ENCODING = /^(gzip|x-gzip|deflate)$/;
const NOTHING = Buffer.alloc(0);

/** A request that is ready to go, with as much of its body as was read. */
export interface Received extends Outgoing {
  /** The whole body, uncompressed, unless it is past the limit or in an unknown encoding. */
  content: Buffer | undefined;
  /** Its first bytes, as they came. */
  start: Buffer;
}

/** Reads a request's body up to a limit. What is read is sent on too. */
export async function receive({ request, query }: Exchange, limit: number): Promise<Received> {
  const headers = endToEnd(request.headers);
  // Node 20 cannot read zstd, so an answer in it could not be recorded.
  if (headers['accept-encoding']?.includes('zstd'))
    headers['accept-encoding'] = headers['accept-encoding'].replace(/zstd[^,]*,?\s*|,\s*zstd[^,]*$/, '');
  if (!headers['content-length'] && !request.headers['transfer-encoding'])
    return { headers, query, body: undefined, content: NOTHING, start: NOTHING };
  const { bytes, isWhole } = limit > 0 ? await readUpTo(request, limit) : { bytes: NOTHING, isWhole: false };
  if (isWhole) return { headers, query, body: bytes, content: decoded(bytes, headers, limit), start: bytes };
  const body = Readable.from(restOf(request, bytes), { objectMode: false });
  return { headers, query, body, content: undefined, start: bytes };
}

async function readUpTo(
  request: IncomingMessage,
  limit: number,
): Promise<{ bytes: Buffer; isWhole: boolean }> {
  // Most bodies came with their headers.
  if (request.complete && request.readableLength <= limit)
    return { bytes: request.read() ?? NOTHING, isWhole: true };
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const finish = (): void => resolve({ bytes: Buffer.concat(chunks.splice(0)), isWhole: size <= limit });
    const onData = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      if (size <= limit) return;
      request.off('data', onData).pause();
      finish();
    };
    request.on('data', onData).on('end', finish);
    request.on('error', () => reject(new GatewayError(400, 'bad-request', 'The request broke off.')));
  });
}

/** The request outlives an upstream that stops reading, so that the agent can be told. */
async function* restOf(request: IncomingMessage, start: Buffer): AsyncGenerator<Buffer> {
  if (start.length > 0) yield start;
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      notePassing(chunk);
      yield chunk;
    }
  } finally {
    request.resume();
  }
}

/** Bytes without their `Content-Encoding`, if that is known and they then fit the limit. */
export function decoded(bytes: Buffer, headers: IncomingHttpHeaders, limit: number): Buffer | undefined {
  const encoding = headerOf(headers, 'content-encoding').toLowerCase();
  if (encoding === '' || encoding === 'identity') return bytes;
  try {
    if (encoding === 'br') return brotliDecompressSync(bytes, { maxOutputLength: limit });
    return ZLIB_ENCODING.test(encoding) ? unzipSync(bytes, { maxOutputLength: limit }) : undefined;
  } catch {
    return undefined;
  }
}

/** A stream that takes the `Content-Encoding` off a body, if it has one that is known. */
export function decoderFor(headers: IncomingHttpHeaders): Transform | undefined {
  const encoding = headerOf(headers, 'content-encoding').toLowerCase();
  if (encoding === 'br') return createBrotliDecompress();
  return ZLIB_ENCODING.test(encoding) ? createUnzip() : undefined;
}

/** The same request with another body. */
export function withContent(outgoing: Outgoing, content: Buffer | string): Outgoing {
  const { 'content-length': _length, 'content-encoding': _encoding, ...headers } = outgoing.headers;
  return { headers, query: outgoing.query, body: Buffer.from(content) };
}
