import type { IncomingHttpHeaders } from 'node:http';
import { unescape } from 'node:querystring';
import { isRecord, scalarText } from '../data.ts';
import { headerOf } from './headers.ts';

const TRACEPARENT = /^[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}/;

/** What a call says of the job that it is part of. */
export interface JobNames {
  workId: string | undefined;
  promptVersion: string | undefined;
  traceId: string | undefined;
}

/** @param meta The `_meta` of an MCP request. It outranks the headers, which a whole session may share. */
export function jobOf(headers: IncomingHttpHeaders, meta?: unknown): JobNames {
  const fields = isRecord(meta) ? meta : {};
  const named = (field: string, header: string): string | undefined =>
    scalarText(fields[field]) ||
    inBaggage(scalarText(fields.baggage), field) ||
    asUtf8(headerOf(headers, header)) ||
    inBaggage(headerOf(headers, 'baggage'), field);
  const traceparent = scalarText(fields.traceparent) ?? headerOf(headers, 'traceparent');
  return {
    workId: named('work_id', 'firebreak-work-id'),
    promptVersion: named('prompt_version', 'firebreak-prompt-version'),
    traceId: TRACEPARENT.exec(traceparent.toLowerCase())?.[1],
  };
}

function inBaggage(baggage: string | undefined, field: string): string | undefined {
  if (!baggage) return undefined;
  for (const member of baggage.split(',')) {
    const [, key, value = ''] = /^([^=;]*)=([^;]*)/.exec(member) ?? [];
    if (key?.trim() === `firebreak.${field}`) return unescape(value.trim()) || undefined;
  }
  return undefined;
}

/** Node reads a header as Latin-1, and one job has to have one name however it is sent. */
function asUtf8(header: string): string {
  if (!/[\x80-\xff]/.test(header)) return header;
  const text = Buffer.from(header, 'latin1').toString();
  return text.includes('\uFFFD') ? header : text;
}
