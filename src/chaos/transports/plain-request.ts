import type { StubRequest } from '../../../stubs/stub.ts';
import { memoized } from '../../../stubs/memoized.ts';

/** A value that `Headers` would neither refuse nor trim. */
const PLAIN_VALUE = /^[!-~]([ -~]*[!-~])?$/;

/** Reads the usual call, a URL with a text body, without the cost of a `Request` and its stream. */
export function plainRequest(
  target: string,
  { method, headers: given, body }: RequestInit,
): StubRequest | undefined {
  const text = body ?? '';
  if (typeof text !== 'string') return undefined;
  const headers = plainHeaders(given) ?? copyOf(given instanceof Headers ? given : new Headers(given));
  if (text) headers['content-type'] ??= 'text/plain;charset=UTF-8';
  return { method: upperCase(method ?? 'GET'), target, headers, text };
}

const upperCase = memoized((method) => method.toUpperCase());
const plainName = memoized((name) => /^[a-z][a-z\d-]*$/i.test(name) && name.toLowerCase());

/** An object's headers, unless one of them needs the rules of `Headers`. */
function plainHeaders(given: RequestInit['headers'] = {}): StubRequest['headers'] | undefined {
  if (given?.constructor !== Object) return undefined;
  const headers: StubRequest['headers'] = {};
  for (const [spelling, value] of Object.entries(given)) {
    const name = plainName(spelling);
    if (!name || name in headers || typeof value !== 'string' || !PLAIN_VALUE.test(value)) return undefined;
    headers[name] = value;
  }
  return headers;
}

function copyOf(given: Headers): StubRequest['headers'] {
  const headers: StubRequest['headers'] = {};
  for (const [name, value] of given) headers[name] = value;
  return headers;
}
