import { isRecord, recordsIn, valueAt } from '../../data.ts';
import type { Attributes } from '../../policy/spans/conventions.ts';
import { readTime } from '../times.ts';
import type { Found, TraceFormat } from './format.ts';
import { idOf, isErrorCode, readEach, readOtelSpan } from './otel-span.ts';

/** What Jaeger's "Download JSON" and its query API give, one trace of that, or one span from its storage. */
export const jaeger: TraceFormat = {
  name: 'Jaeger JSON',
  recognizes: (record) => isJaegers(record) || (isRecord(record) && recordsIn(record.data).some(isJaegers)),
  reader: () => ({ read: (record) => readEach(valueAt(record, 'data') ?? [record], 'data', readTrace) }),
};

function isJaegers(record: unknown): boolean {
  return isRecord(record) && 'traceID' in record && ('spans' in record || 'spanID' in record);
}

function readTrace(trace: Record<string, unknown>): Found[] {
  const processes = isRecord(trace.processes) ? trace.processes : {};
  return readEach('spans' in trace ? trace.spans : [trace], 'spans', (span) => {
    const attribute = tagsOf(span.tags);
    const traceId = idOf(span.traceID ?? trace.traceID);
    const start = readTime(span.startTime);
    const micros = Number(span.duration ?? NaN);
    const hasFailed = String(attribute('error')) === 'true' || isErrorCode(attribute('otel.status_code'));
    return readOtelSpan({
      traceId,
      spanId: idOf(span.spanID),
      parentId: parentOf(span, traceId),
      name: span.operationName,
      start,
      end:
        start !== undefined && micros >= 0 && Number.isSafeInteger(Math.round(start + micros))
          ? start + micros
          : undefined,
      service: valueAt(span.process ?? processes[String(span.processID)], 'serviceName'),
      scope: attribute('otel.scope.name') ?? attribute('otel.library.name'),
      side: attribute('span.kind'),
      attribute,
      keys: () => recordsIn(span.tags).map(({ key }) => key),
      events: () => recordsIn(span.logs).map(({ fields }) => tagsOf(fields)),
      error: hasFailed ? { message: attribute('otel.status_description') } : undefined,
    });
  });
}

/** OpenTelemetry's links become references too, of the type FOLLOWS_FROM and often to another trace. */
function parentOf(span: Record<string, unknown>, traceId: string | undefined): string | undefined {
  const references = recordsIn(span.references).filter(
    ({ traceID }) => (idOf(traceID) ?? traceId) === traceId,
  );
  const parent = references.find(({ refType }) => refType === 'CHILD_OF') ?? references[0];
  return idOf(span.parentSpanID) ?? idOf(parent?.spanID);
}

function tagsOf(tags: unknown): Attributes {
  const values = new Map(recordsIn(tags).map(({ key, value }) => [key, value]));
  return (key) => values.get(key);
}
