import { hash } from 'node:crypto';
import { getMultipartBoundary, type MultipartPart, parseMultipart } from '@remix-run/multipart-parser';
import qs from 'qs';
import { jsonOrText, mapText } from '../src/data.ts';
import { InputError } from '../src/errors.ts';
import { MAX_BODY_BYTES, type StubRequest, textOf } from './request.ts';

/** A request's body as data: JSON, a form of either kind, or else its text. */
export function bodyOf(request: StubRequest): unknown {
  const { headers, text, isUnreadable } = request;
  const type = headers['content-type'] ?? '';
  if (isUnreadable) {
    throw unreadable(
      request,
      'as its Content-Encoding and charset declare, or is over 32 MiB. The stubs read gzip, deflate, br and zstd',
    );
  }
  // curl and Python's urllib label JSON as a form unless they are told otherwise.
  if (type.includes('x-www-form-urlencoded') && !/^\s*[{[]/.test(text)) return qs.parse(text);
  const boundary = /^multipart\//i.test(type) && getMultipartBoundary(type);
  if (!boundary) return text && jsonOrText(text);
  try {
    return formOf([
      ...parseMultipart(request.bytes ?? Buffer.from(text), { boundary, maxFileSize: MAX_BODY_BYTES }),
    ]);
  } catch {
    throw unreadable(request, 'as the multipart form that it declares');
  }
}

const MAX_SHARED_CHARS = 2 ** 21;
const shared = { bodies: new Map<string, unknown>(), chars: 0 };

/** The same, for a route that only reads it. A search sends a model the same conversations over and over. */
export function sharedBodyOf(request: StubRequest): unknown {
  const { text } = request;
  if (!text.startsWith('{')) return bodyOf(request);
  const known = shared.bodies.get(text);
  if (known !== undefined) return known;
  if ((shared.chars += text.length) > MAX_SHARED_CHARS) {
    shared.bodies.clear();
    shared.chars = text.length;
  }
  const body = bodyOf(request);
  shared.bodies.set(text, body);
  return body;
}

/** The parts' names nest as in any other form, so `qs` lays them out, with each part's position for its value. */
function formOf(parts: MultipartPart[]): unknown {
  const layout = qs.parse(parts.map(({ name }, at) => `${encodeURIComponent(name ?? at)}=${at}`).join('&'));
  const values = parts.map(valueOf);
  return mapText(layout, (at) => values[Number(at)]);
}

function valueOf({ isFile, filename, mediaType, bytes, headers }: MultipartPart): unknown {
  if (isFile) return { filename: filename ?? '', size: bytes.length, sha256: hash('sha256', bytes) };
  const text = textOf(bytes, headers['content-type']);
  return mediaType?.endsWith('json') ? jsonOrText(text) : text;
}

function unreadable({ method, target }: StubRequest, how: string): InputError {
  return new InputError(
    `The body of ${method} ${target.split('?')[0]?.slice(0, 200)} cannot be read ${how}.`,
  );
}
