import { isRecord, recordsIn, valueAt } from '../../data.ts';
import type { Attributes } from '../../policy/spans/conventions.ts';
import { readTime } from '../times.ts';
import type { Found, TraceFormat } from './format.ts';
import { idOf, isErrorCode, readEach, readOtelSpan } from './otel-span.ts';

/** The names of the list at each level of a request: its resources, their scopes, and their spans. */
export const LISTS = [
  ['resourceSpans', 'resource_spans', 'batches'],
  ['scopeSpans', 'scope_spans', 'instrumentationLibrarySpans'],
  ['spans'],
] as const;

/**
 * An OTLP export request. Besides what the specification allows, this reads what real exports hold: base64
 * ids, enum names, snake_case keys, Tempo's `batches`, and the envelopes of Tempo's and Jaeger's APIs.
 */
export const otlp: TraceFormat = {
  name: 'OTLP',
  recognizes: (record) => requestIn(record) !== undefined,
  reader: () => ({ read: (record) => readRequest(requestIn(record)) }),
};

function requestIn(record: unknown): unknown {
  if (!isRecord(record)) return undefined;
  return [record, record.trace, record.result].find(
    (part) => isRecord(part) && LISTS[0].some((key) => key in part),
  );
}

export function readRequest(request: unknown): Found[] {
  return readList(isRecord(request) ? request : { resourceSpans: true }, 0, (group) => {
    const service = attributesOf(valueAt(group.resource, 'attributes'))('service.name');
    return readList(group, 1, (scoped) => {
      const scope = valueAt(scoped.scope ?? scoped.instrumentationLibrary, 'name');
      return readList(scoped, 2, (span) => spanOf(span, service, scope));
    });
  });
}

function readList(
  parent: Record<string, unknown>,
  level: 0 | 1 | 2,
  read: Parameters<typeof readEach>[2],
): Found[] {
  const key = LISTS[level].find((name) => parent[name]);
  return key ? readEach(parent[key], key, read) : [];
}

function spanOf(span: Record<string, unknown>, service: unknown, scope: unknown): Found {
  const status = isRecord(span.status) ? span.status : {};
  const end = span.endTimeUnixNano ?? span.end_time_unix_nano;
  const values = valuesOf(span.attributes);
  return readOtelSpan({
    traceId: otlpId(span.traceId ?? span.trace_id),
    spanId: otlpId(span.spanId ?? span.span_id),
    parentId: otlpId(span.parentSpanId ?? span.parent_span_id),
    name: span.name,
    start: readTime(span.startTimeUnixNano ?? span.start_time_unix_nano),
    end: end && end !== '0' ? readTime(end) : 'not yet',
    service,
    scope,
    side: span.kind,
    attribute: (key) => decode(values.get(key)),
    keys: () => values.keys(),
    events: () => recordsIn(span.events).map((event) => attributesOf(event.attributes)),
    error: isErrorCode(status.code) ? { message: status.message } : undefined,
  });
}

const BASE64_ID = /^([\w+/-]{11}=|[\w+/-]{22}==)$/;

function otlpId(id: unknown): string | undefined {
  const isBase64 = typeof id === 'string' && id.endsWith('=') && BASE64_ID.test(id);
  return idOf(isBase64 ? Buffer.from(id, 'base64').toString('hex') : id);
}

/** A value is decoded only when it is asked for, which prompts and most others never are. */
function attributesOf(pairs: unknown): Attributes {
  const values = valuesOf(pairs);
  return (key) => decode(values.get(key));
}

/** A program that writes a request by itself may give a plain object in place of the pairs, and plain values. */
function valuesOf(pairs: unknown): Map<unknown, unknown> {
  const values = new Map<unknown, unknown>(isRecord(pairs) ? Object.entries(pairs) : undefined);
  for (const { key, value } of recordsIn(pairs)) values.set(key, value);
  return values;
}

function decode(value: unknown): unknown {
  if (!isRecord(value)) return value ?? undefined;
  const integer = value.intValue ?? value.int_value;
  // An int64 that a double would round stays text, so that its pseudonym is the right one.
  if (integer !== undefined) return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
  const list = value.arrayValue ?? value.array_value;
  if (isRecord(list)) return recordsIn(list.values).map(decode);
  const map = value.kvlistValue ?? value.kvlist_value;
  if (isRecord(map))
    return Object.fromEntries(recordsIn(map.values).map((pair) => [pair.key, decode(pair.value)]));
  return (
    value.stringValue ??
    value.boolValue ??
    value.doubleValue ??
    value.string_value ??
    value.bool_value ??
    value.double_value
  );
}
