import { durationOf, type TraceEvent } from '../../policy/event.ts';
import { outgoingSpan, SCOPE, STATUS } from '../../policy/spans/outgoing.ts';

const KIND_INTERNAL = 1;

/** Events as one OTLP/JSON export request, with a resource for each agent. */
export function otlpRequest(events: readonly TraceEvent[]): object {
  const agents = [...new Set(events.map(({ agent }) => agent))];
  return {
    resourceSpans: agents.map((agent) => ({
      resource: { attributes: pairs({ 'service.name': agent }) },
      scopeSpans: [{ scope: SCOPE, spans: events.filter((event) => event.agent === agent).map(spanOf) }],
    })),
  };
}

function spanOf(event: TraceEvent): object {
  const { name, attributes } = outgoingSpan(event);
  return {
    traceId: event.trace_id,
    spanId: event.span_id,
    parentSpanId: event.parent_id,
    name,
    kind: KIND_INTERNAL,
    startTimeUnixNano: nanos(event.started_at),
    endTimeUnixNano: nanos(event.started_at + (durationOf(event) ?? 0)),
    attributes: pairs(attributes),
    status: { code: event.code === 'ok' ? STATUS.ok : STATUS.error },
  };
}

function nanos(ms: number): string {
  return String(BigInt(ms) * 1_000_000n);
}

function pairs(attributes: Record<string, string | number>): object[] {
  return Object.entries(attributes).map(([key, value]) => ({
    key,
    value: typeof value === 'string' ? { stringValue: value } : { intValue: String(value) },
  }));
}
