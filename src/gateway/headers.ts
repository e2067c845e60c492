import type { IncomingHttpHeaders } from 'node:http';

/** These describe one connection, and a proxy has two. */
const HOP_BY_HOP = new Set([
  'connection',
  'keep-alive',
  'proxy-authenticate',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
  'host',
  'expect',
]);

/** The headers that are for the far end: not the connection's, and not Firebreak's own. */
export function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const kept: IncomingHttpHeaders = {};
  const named = headerOf(headers, 'connection')
    .toLowerCase()
    .split(/\s*,\s*/);
  for (const name in headers) {
    const value = headers[name];
    if (
      value !== undefined &&
      !HOP_BY_HOP.has(name) &&
      !named.includes(name) &&
      !name.startsWith('firebreak-')
    )
      kept[name] = value;
  }
  return kept;
}

/** Not by a spread: on Node 20 a literal that adds to one gets a new hidden class each time, which slows all who read it. */
export function withHeaders(
  headers: IncomingHttpHeaders,
  added: Record<string, string>,
): IncomingHttpHeaders {
  return Object.assign({}, headers, added);
}

/** A header's text, however often it was sent. */
export function headerOf(headers: IncomingHttpHeaders, name: string): string {
  return String(headers[name] ?? '');
}
