import { brotliDecompressSync, inflateRawSync, unzipSync } from 'node:zlib';
import { Decompress } from 'fzstd';
import qs from 'qs';

/** A request as plain data, whichever transport carried it. Header names are lower case. */
export interface StubRequest {
  method: string;
  /** The path and query string. */
  target: string;
  headers: Record<string, string | undefined>;
  text: string;
  /** The body, where `text` may not hold all of it. Its `content-encoding` is undone. */
  bytes?: Uint8Array | undefined;
  /** The body is not in the encoding that it declares, or that encoding is unknown. */
  isUnreadable?: boolean;
}

export const MAX_BODY_BYTES = 32 * 2 ** 20;
const LIMIT = { maxOutputLength: MAX_BODY_BYTES };

/** A request that arrived as bytes, read as its `content-encoding` and charset declare. */
export function requestOf(
  method: string,
  target: string,
  headers: StubRequest['headers'],
  sent: Uint8Array,
): StubRequest {
  const codings = headers['content-encoding']?.toLowerCase().match(/[\w-]+/g) ?? [];
  try {
    const bytes = sent.length === 0 ? sent : codings.reduceRight(decompress, sent);
    return { method, target, headers, text: textOf(bytes, headers['content-type']), bytes };
  } catch {
    return { method, target, headers, text: '', bytes: sent, isUnreadable: true };
  }
}

export function pathAndQueryOf({ target }: StubRequest): { path: string; query: Record<string, unknown> } {
  const mark = target.indexOf('?');
  return mark < 0
    ? { path: target, query: {} }
    : { path: target.slice(0, mark), query: qs.parse(target.slice(mark + 1)) };
}

function decompress(bytes: Uint8Array, coding: string): Uint8Array {
  switch (coding) {
    case 'gzip':
    case 'x-gzip':
      return unzipSync(bytes, LIMIT);
    case 'deflate':
      // Some clients leave off zlib's header.
      return ((bytes[0] ?? 0) & 0x0f) === 8 ? unzipSync(bytes, LIMIT) : inflateRawSync(bytes, LIMIT);
    case 'br':
      return brotliDecompressSync(bytes, LIMIT);
    case 'zstd':
      return unzstd(bytes);
    // These leave the content legible. Some clients name their charset here.
    case 'identity':
    case 'aws-chunked':
    case 'utf-8':
      return bytes;
    default:
      throw new RangeError('The encoding is unknown.');
  }
}

function unzstd(bytes: Uint8Array): Uint8Array {
  const chunks: Uint8Array[] = [];
  let size = 0;
  new Decompress((chunk) => {
    if ((size += chunk.length) > MAX_BODY_BYTES) throw new RangeError('The body is too large.');
    chunks.push(chunk);
  }).push(bytes, true);
  return Buffer.concat(chunks);
}

export function textOf(bytes: Uint8Array, contentType = ''): string {
  const charset = /charset="?(?!binary)([\w-]+)/i.exec(contentType)?.[1];
  return new TextDecoder(charset ?? 'utf-8').decode(bytes);
}
