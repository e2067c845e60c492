import { InputError } from '../../errors.ts';
import { isRecord, jsonOrText, scalarText } from '../../policy/data.ts';
import { type Attributes, failureOf, readSpan } from '../../policy/spans/conventions.ts';
import { EVENT_ATTRIBUTE, STATUS } from '../../policy/spans/outgoing.ts';
import { isMicros } from '../times.ts';
import { readEvent } from './firebreak.ts';
import { type Found, type TraceFormat } from './format.ts';

/**
 * An OTLP export request. Besides what the specification allows, this reads what real exports hold: base64
 * ids, enum names, snake_case keys, and Tempo's `batches`.
 */
export const otlp: TraceFormat = {
  name: 'OTLP',
  recognizes: (record) =>
    isRecord(record) && ('resourceSpans' in record || 'resource_spans' in record || 'batches' in record),
  reader: () => ({ read: readRequest }),
};

export function readRequest(request: unknown): Found[] {
  const found: Found[] = [];
  const listAt = (parent: unknown, ...keys: string[]): unknown[] => {
    const list = isRecord(parent) ? (keys.map((key) => parent[key]).find(Boolean) ?? []) : undefined;
    if (Array.isArray(list)) return list;
    found.push(new InputError(`${keys[0]}: must be a list`));
    return [];
  };
  for (const group of listAt(request, 'resourceSpans', 'resource_spans', 'batches')) {
    const resource = isRecord(group) && isRecord(group.resource) ? group.resource : {};
    const agent = scalarText(attributesOf(resource.attributes)('service.name'));
    for (const scope of listAt(group, 'scopeSpans', 'scope_spans', 'instrumentationLibrarySpans')) {
      for (const span of listAt(scope, 'spans')) found.push(spanOf(isRecord(span) ? span : {}, agent));
    }
  }
  return found;
}

function spanOf(span: Record<string, unknown>, agent: string | undefined): Found {
  const attribute = attributesOf(span.attributes);
  const own = attribute(EVENT_ATTRIBUTE);
  if (own !== undefined) return readEvent(jsonOrText(own));

  const traceId = idOf(span.traceId ?? span.trace_id);
  const spanId = idOf(span.spanId ?? span.span_id);
  if (!traceId || !spanId) return new InputError('a span lacks its traceId or spanId');
  const start = microsOf(span.startTimeUnixNano ?? span.start_time_unix_nano);
  const end = microsOf(span.endTimeUnixNano ?? span.end_time_unix_nano);
  if (!isMicros(start) || !isMicros(end))
    return new InputError("a span's times are not nanoseconds since 1970");

  const parentId = idOf(span.parentSpanId ?? span.parent_span_id);
  const status = isRecord(span.status) ? span.status : {};
  const hasFailed = status.code === STATUS.error || status.code === 'STATUS_CODE_ERROR';
  const name = typeof span.name === 'string' ? span.name : '';
  const { call, result, answer } = readSpan({ name, agent, isRoot: parentId === undefined }, attribute);
  const failure = hasFailed
    ? failureOf(attribute, [...exceptionTypes(span.events), status.message])
    : undefined;
  return {
    traceId,
    spanId,
    parentId,
    start,
    end: end === 0 ? undefined : end,
    call,
    failure,
    result,
    answer,
  };
}

const BASE64_ID = /^([\w+/-]{11}=|[\w+/-]{22}==)$/;

function idOf(id: unknown): string | undefined {
  if (typeof id !== 'string') return undefined;
  const text = id.endsWith('=') && BASE64_ID.test(id) ? Buffer.from(id, 'base64').toString('hex') : id;
  // An id of zeros is how OTLP says that there is none.
  return /^0*$/.test(text) ? undefined : text;
}

function microsOf(nanos: unknown): number {
  return Math.round(Number(scalarText(nanos ?? 0)) / 1000);
}

function exceptionTypes(events: unknown): unknown[] {
  return recordsIn(events).map((event) => attributesOf(event.attributes)('exception.type'));
}

/** A value is decoded only when it is asked for, which prompts and most others never are. */
function attributesOf(pairs: unknown): Attributes {
  const values = new Map<unknown, unknown>();
  for (const { key, value } of recordsIn(pairs)) values.set(key, value);
  return (key) => decode(values.get(key));
}

function decode(value: unknown): unknown {
  if (!isRecord(value)) return undefined;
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

function recordsIn(list: unknown): Record<string, unknown>[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}
