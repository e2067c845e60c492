import { InputError } from '../../errors.ts';
import { isRecord, jsonOrText, scalarText } from '../../data.ts';
import { type Attributes, failureOf, readSpan, type SpanFacts } from '../../policy/spans/conventions.ts';
import { EVENT_ATTRIBUTE } from '../../policy/spans/outgoing.ts';
import type { SpanContent } from '../../policy/spans/raw-span.ts';
import { isUnlabelled, signInStep, signInTurn } from './call-signs.ts';
import { readEvent } from './firebreak.ts';
import type { Found } from './format.ts';
import { withMonocle } from './monocle.ts';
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
  /** The keys of its attributes. */
  keys: () => Iterable<unknown>;
  /** The attributes of each of its events. */
  events: () => Attributes[];
  /** If it failed, its status message. */
  error: { message: unknown } | undefined;
}

const KIND_KEYS = [
  'gen_ai.operation.name',
  'openinference.span.kind',
  'ai.operationId',
  'traceloop.span.kind',
];
const TURN_NAME = /(^|[^a-z])(llm|inference|chat|completions?)($|[^a-z])/i;

export function readOtelSpan(span: OtelSpan): Found {
  const { traceId, spanId, parentId, start, end, error } = span;
  const attribute = withMonocle(span.attribute, span.events);
  const own = attribute(EVENT_ATTRIBUTE);
  if (own !== undefined) return readEvent(jsonOrText(own));

  const agent = scalarText(span.service);
  if (!traceId || !spanId) return unreadSpan('a span lacks its traceId or spanId', { ...span, agent });
  if (start === undefined || end === undefined)
    return unreadSpan("a span's start or end is not a time that can be read", { ...span, agent });
  const name = scalarText(span.name) ?? '';
  // A printed span names no library.
  const library = attribute === span.attribute ? scalarText(span.scope) : 'monocle';
  const origin = `${library} ${scalarText(span.side)}`;
  const facts = { name, agent, origin, isRoot: parentId === undefined };
  const content = readSpan(facts, attribute);
  const { kind } = content.call;
  const isStep = kind === 'stage' || kind === 'run';
  const asModel = isStep ? readAsModel(facts, attribute) : undefined;
  return {
    traceId,
    spanId,
    parentId,
    start,
    end: end === 'not yet' ? undefined : end,
    call: content.call,
    failure: error
      ? failureOf(attribute, [...span.events().map((event) => event('exception.type')), error.message])
      : content.failure,
    returnedFailure: content.returnedFailure,
    result: content.result,
    answer: content.answer,
    said: content.said,
    recorder: content.recorder,
    callId: content.callId,
    opening: content.opening,
    sign:
      kind === 'model' || asModel
        ? signInTurn(attribute)
        : isStep
          ? signInStep(name, span.keys(), attribute)
          : undefined,
    isUnlabelled: isStep && isUnlabelled(span.keys()),
    asModel,
  };
}

/** A span from before the conventions had a name for each operation, or one that a program makes by itself. */
function readAsModel(facts: SpanFacts, attribute: Attributes): SpanContent | undefined {
  const model = attribute('gen_ai.request.model') ?? attribute('llm.model_name') ?? attribute('model');
  if (model === undefined || KIND_KEYS.some((key) => attribute(key) !== undefined)) return undefined;
  const standard: Record<string, unknown> = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.request.model': model,
  };
  const content = readSpan(facts, (key) => standard[key] ?? attribute(key));
  return content.answer?.inputTokens !== undefined || TURN_NAME.test(facts.name) ? content : undefined;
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
