import type { ReadableSpan } from '@opentelemetry/sdk-trace-base';
import { jsonOrText } from '../../data.ts';
import { TraceEvent } from '../../policy/event.ts';
import type { EventBuilder } from '../../policy/event-builder.ts';
import { failureOf, readSpan } from '../../policy/spans/conventions.ts';
import { EVENT_ATTRIBUTE, outgoingSpan, SCOPE, STATUS } from '../../policy/spans/outgoing.ts';
import { eventOfSpan } from '../../policy/spans/raw-span.ts';

type Resource = ReadableSpan['resource'];
type Time = ReadableSpan['startTime'];

/** Names the agent and nothing else. An SDK's own resource holds the host, the user and the command line. */
export function resourceOf(agent: string): Resource {
  const attributes = { 'service.name': agent };
  const resource: Resource = {
    attributes,
    getRawAttributes: () => Object.entries(attributes),
    merge: () => resource,
  };
  return resource;
}

/** A new span made from the event that the policy makes of this one, and its numbers. */
export function rebuildSpan(span: ReadableSpan, builder: EventBuilder, resource: Resource): ReadableSpan {
  const event = eventOf(span, builder);
  const context = {
    traceId: event.trace_id,
    spanId: event.span_id,
    traceFlags: span.spanContext().traceFlags & 0xff,
  };
  return {
    ...outgoingSpan(event),
    kind: span.kind,
    spanContext: () => context,
    parentSpanContext: event.parent_id === undefined ? undefined : { ...context, spanId: event.parent_id },
    startTime: copyOf(span.startTime),
    endTime: copyOf(span.endTime),
    duration: copyOf(span.duration),
    ended: true,
    // oxlint-disable-next-line typescript/no-unsafe-enum-assignment -- the enum itself would need the SDK at run time
    status: { code: event.code === 'ok' ? STATUS.unset : STATUS.error },
    events: [],
    links: [],
    resource,
    instrumentationScope: SCOPE,
    droppedAttributesCount: Object.keys(span.attributes).length,
    droppedEventsCount: span.events.length,
    droppedLinksCount: span.links.length,
  };
}

function eventOf(span: ReadableSpan, builder: EventBuilder): TraceEvent {
  const attribute = (key: string): unknown => span.attributes[key];
  const own = attribute(EVENT_ATTRIBUTE);
  if (own !== undefined) return builder.admit(TraceEvent.parse(jsonOrText(own)));

  const { traceId, spanId } = span.spanContext();
  const parentId = span.parentSpanContext?.spanId;
  const status: number = span.status.code;
  const exceptions = span.events.map(({ attributes }) => attributes?.['exception.type']);
  const raw = {
    traceId,
    spanId,
    parentId,
    start: microsOf(span.startTime),
    end: microsOf(span.endTime),
    failure: status === STATUS.error ? failureOf(attribute, [...exceptions, span.status.message]) : undefined,
    ...readSpan({ name: span.name, isRoot: parentId === undefined }, attribute),
  };
  return eventOfSpan(raw, builder);
}

function microsOf([seconds, nanos]: Time): number {
  return seconds * 1e6 + Math.round(nanos / 1000);
}

function copyOf([seconds, nanos]: Time): Time {
  return [Math.trunc(seconds), Math.trunc(nanos)];
}
