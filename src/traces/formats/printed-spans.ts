import { isRecord, jsonOrText, recordsIn, valueAt } from '../../data.ts';
import type { Attributes } from '../../policy/spans/conventions.ts';
import { toolMessageIn } from '../../policy/spans/tool-data.ts';
import { readTime } from '../times.ts';
import type { Found, TraceFormat } from './format.ts';
import { idOf, isErrorCode, readEach, readOtelSpan } from './otel-span.ts';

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
  if (!isRecord(record)) return false;
  return isRecord(record.context)
    ? 'span_id' in record.context && ('start_time' in record || 'attributes' in record)
    : 'span_id' in record && 'start_time' in record && 'attributes' in record;
}

function spanOf(span: Record<string, unknown>): Found {
  const context = isRecord(span.context) ? span.context : span;
  const status = isRecord(span.status) ? span.status : span;
  const attributes = jsonOrText(span.attributes);
  const own = attributesOf(attributes);
  // Phoenix takes a span's kind out of its attributes.
  const moved: Record<string, unknown> = {
    ...movedToEvents(span.span_events),
    'openinference.span.kind': span.span_kind,
  };
  return readOtelSpan({
    traceId: idOf(context.trace_id),
    spanId: idOf(context.span_id),
    parentId: idOf(span.parent_id ?? span.parent_span_id ?? valueAt(span.parent, 'span_id')),
    name: span.name ?? span.span_name,
    start: readTime(span.start_time),
    end: span.end_time ? readTime(span.end_time) : 'not yet',
    // Early versions print a resource as its bare attributes.
    service: attributesOf(valueAt(span.resource, 'attributes') ?? span.resource)('service.name'),
    scope: valueAt(span.instrumentation_scope ?? span.scope, 'name'),
    side: span.kind,
    attribute: (key) => own(key) ?? moved[key],
    keys: () => (isRecord(attributes) ? Object.keys(attributes) : []),
    events: () => recordsIn(span.events ?? span.span_events).map((event) => attributesOf(event.attributes)),
    error: isErrorCode(status.status_code ?? status.code ?? span.status)
      ? { message: status.description ?? status.message }
      : undefined,
  });
}

/** The AWS Distro for OpenTelemetry moves a span's input and output into a log record, which may be all that is saved. */
function movedToEvents(events: unknown): Record<string, unknown> {
  const body = recordsIn(events).find((event) => isRecord(event.body))?.body;
  const [input, output] = ['input', 'output'].map((side) => valueAt(body, `${side}.messages.0.content`));
  return { 'input.value': input, 'output.value': output, 'tool.name': toolMessageIn(output)?.name };
}

/** Phoenix keeps the same attributes as nested objects. */
function attributesOf(attributes: unknown): Attributes {
  return (key) => (isRecord(attributes) ? (attributes[key] ?? valueAt(attributes, key)) : undefined);
}
