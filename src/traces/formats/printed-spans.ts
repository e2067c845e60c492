import { isRecord, valueAt } from '../../data.ts';
import type { Attributes } from '../../policy/spans/conventions.ts';
import { readTime } from '../times.ts';
import type { Found, TraceFormat } from './format.ts';
import { idOf, isErrorCode, readEach, readOtelSpan, recordsIn } from './otel-span.ts';

/**
 * Spans as the `to_json` and the console exporter of OpenTelemetry's Python SDK print them, and as programs
 * dump the same fields with the ids at the top. Alone, or in a list named `spans`.
 */
export const printedSpans: TraceFormat = {
  name: "spans from Python's OpenTelemetry SDK",
  recognizes: (record) => isSpan(record) || (isRecord(record) && recordsIn(record.spans).some(isSpan)),
  reader: () => ({
    read: (record) => readEach(isSpan(record) ? [record] : valueAt(record, 'spans'), 'spans', spanOf),
  }),
};

function isSpan(record: unknown): boolean {
  if (!isRecord(record) || !('start_time' in record)) return false;
  return isRecord(record.context)
    ? 'span_id' in record.context
    : 'span_id' in record && 'attributes' in record;
}

function spanOf(span: Record<string, unknown>): Found {
  const context = isRecord(span.context) ? span.context : span;
  const status = isRecord(span.status) ? span.status : span;
  const exceptions = recordsIn(span.events ?? span.span_events).map(({ attributes }) =>
    attributesOf(attributes)('exception.type'),
  );
  return readOtelSpan({
    traceId: idOf(context.trace_id),
    spanId: idOf(context.span_id),
    parentId: idOf(span.parent_id ?? span.parent_span_id ?? valueAt(span.parent, 'span_id')),
    name: span.name,
    start: readTime(span.start_time),
    end: span.end_time ? readTime(span.end_time) : 'not yet',
    // Early versions print a resource as its bare attributes.
    service: attributesOf(valueAt(span.resource, 'attributes') ?? span.resource)('service.name'),
    scope: valueAt(span.instrumentation_scope ?? span.scope, 'name'),
    side: span.kind,
    attribute: attributesOf(span.attributes),
    errors: isErrorCode(status.status_code ?? status.code ?? span.status)
      ? [...exceptions, status.description ?? status.message]
      : undefined,
  });
}

/** Phoenix keeps the same attributes as nested objects. */
function attributesOf(attributes: unknown): Attributes {
  return (key) => (isRecord(attributes) ? (attributes[key] ?? valueAt(attributes, key)) : undefined);
}
