import { InputError } from '../../errors.ts';
import { isRecord, jsonOrText, scalarText } from '../../data.ts';
import { type Attributes, failureOf, readSpan } from '../../policy/spans/conventions.ts';
import { EVENT_ATTRIBUTE } from '../../policy/spans/outgoing.ts';
import { readEvent } from './firebreak.ts';
import type { Found } from './format.ts';
import { unreadSpan } from './unplaced.ts';

/** An OpenTelemetry span, out of whichever file form it came in. */
export interface OtelSpan {
  traceId: string | undefined;
  spanId: string | undefined;
  parentId: string | undefined;
  name: unknown;
  /** Microseconds since 1970. Absent if it cannot be read. */
  start: number | undefined;
  end: number | 'not yet' | undefined;
  service: unknown;
  /** The library that made it. */
  scope: unknown;
  /** Client, server and so on, in the form's own words. */
  side: unknown;
  attribute: Attributes;
  /** If it failed, its status message and the types of its exceptions. */
  errors: unknown[] | undefined;
}

export function readOtelSpan(span: OtelSpan): Found {
  const { traceId, spanId, parentId, start, end, attribute, errors } = span;
  const own = attribute(EVENT_ATTRIBUTE);
  if (own !== undefined) return readEvent(jsonOrText(own));

  const agent = scalarText(span.service);
  if (!traceId || !spanId) return unreadSpan('a span lacks its traceId or spanId', { ...span, agent });
  if (start === undefined || end === undefined)
    return unreadSpan("a span's start or end is not a time that can be read", { ...span, agent });
  const name = scalarText(span.name) ?? '';
  const origin = `${scalarText(span.scope)} ${scalarText(span.side)}`;
  const reading = readSpan({ name, agent, origin, isRoot: parentId === undefined }, attribute);
  return {
    traceId,
    spanId,
    parentId,
    start,
    end: end === 'not yet' ? undefined : end,
    call: reading.call,
    failure: errors ? failureOf(attribute, errors) : reading.failure,
    returnedFailure: reading.returnedFailure,
    result: reading.result,
    answer: reading.answer,
    said: reading.said,
    recorder: reading.recorder,
    callId: reading.callId,
    opening: reading.opening,
  };
}

/** An id of zeros is how OpenTelemetry says that there is none. */
export function idOf(id: unknown): string | undefined {
  const text = scalarText(id);
  if (!text?.startsWith('0')) return text || undefined;
  return /^(0x)?0*$/i.test(text) ? undefined : text.replace(/^0x/i, '');
}

/** Whether a status code says that the span failed, as a number or by any of its names. */
export function isErrorCode(code: unknown): boolean {
  return code === 2 || code === '2' || (typeof code === 'string' && /ERROR$/i.test(code));
}

/** Reads each item of a list that may be absent. Anything else in its place is an error. */
export function readEach(
  list: unknown,
  field: string,
  read: (item: Record<string, unknown>) => Found | Found[],
): Found[] {
  if (!Array.isArray(list)) return list ? [new InputError(`${field}: must be a list`)] : [];
  const found: Found[] = [];
  for (const item of list) {
    const inside = isRecord(item) ? read(item) : new InputError(`${field}: must be a list of objects`);
    if (Array.isArray(inside)) for (const one of inside) found.push(one);
    else found.push(inside);
  }
  return found;
}
