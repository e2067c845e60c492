import { InputError } from '../../errors.ts';
import { jsonOrText } from '../../data.ts';
import { sha256 } from '../../digest.ts';
import type { Code, TraceEvent } from '../event.ts';
import {
  type EventBuilder,
  NOT_CAPTURED,
  type SpanOutcome,
  type SpanPosition,
  type RawAnswer,
  type RawCall,
} from '../event-builder.ts';

/** What a span's attributes say that it was. */
export interface SpanContent {
  call: RawCall;
  /** Absent unless the source says that the span failed. */
  failure?: Code | undefined;
  /** The tool's reply is marked as an error, as by `is_error` beside its content. */
  returnedFailure?: boolean | undefined;
  result: unknown;
  answer?: RawAnswer | undefined;
  /** A model's answer as its span holds it. None of it is kept. */
  said?: unknown;
  /** What made a tool's span, in a source where several may tell of one call. */
  recorder?: string | undefined;
  /** The id that the model gave the call. */
  callId?: string | undefined;
  /** The span says only that a call began. */
  opening?: boolean | undefined;
}

/** A span that another program recorded, in Firebreak's terms and still raw. */
export interface RawSpan extends SpanContent {
  traceId: string;
  spanId: string;
  parentId: string | undefined;
  /** Microseconds since 1970. */
  start: number;
  /** Absent if the span never ended. */
  end: number | undefined;
  /** It ended, and the source does not say how long it took. */
  untimed?: boolean | undefined;
  /** Set where the rest of its trace may come later, so that nobody can yet say whether the tool has a span. */
  asksForWrite?: boolean | undefined;
  /** It follows no known convention, and looks like a call. */
  isLikeCall?: boolean | undefined;
  /** The span of a plain function, read as the tool call that it is if the policy declares its name. */
  asTool?: SpanContent | undefined;
}

const UUID = /^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$/i;
// Some stores print an id as a number, without its leading zeros.
const HEX = /^[0-9a-f]+$/i;

/** Projects a vendor's span through the policy. */
export function eventOfSpan(span: RawSpan, builder: EventBuilder): TraceEvent {
  const { start, parentId, asTool } = span;
  if (asTool && builder.tool(asTool.call.name))
    return eventOfSpan({ ...span, ...asTool, asTool: undefined }, builder);
  const { call, recorder, callId } = span;
  const place: SpanPosition = {
    trace_id: storedId(span.traceId, 32, builder),
    span_id: storedId(span.spanId, 16, builder),
    parent_id: parentId === undefined ? undefined : storedId(parentId, 16, builder),
    seq: start,
    started_at: Math.floor(start / 1000),
    imported: true,
    recorder: recorder && builder.recorder(recorder),
    call_id: recorder && callId ? builder.hiddenId(callId)?.slice(0, 16) : undefined,
    opening: span.opening || undefined,
    asks_write: span.asksForWrite || undefined,
    like_call: span.isLikeCall || undefined,
  };
  const outcome = outcomeOf(span);
  if (call.kind !== 'tool')
    return builder.finish(builder.begin(call), place, outcome, span.result, span.answer);

  const result = jsonOrText(span.result);
  // MCP's spans have the status "error" for a result that says so.
  if (outcome.code === 'ok' || outcome.code === 'failed') {
    const code = builder.codeOfResult(call.name, span.result, {
      data: result,
      isFlagged: span.returnedFailure,
    });
    if (code !== 'ok') Object.assign(outcome, { code, returned_failure: true });
  }
  // A call that threw has no result to miss.
  const kept = result === undefined && outcome.code === 'ok' ? NOT_CAPTURED : result;
  const projected = builder.begin(call.args === undefined ? { ...call, args: NOT_CAPTURED } : call);
  return builder.finish(projected, place, outcome, kept);
}

function outcomeOf({ start, end, opening, untimed, failure }: RawSpan): SpanOutcome {
  if (end === undefined || opening) return { code: 'timeout', unfinished: true };
  const ms = Math.round((end - start) / 1000);
  return { code: failure ?? 'ok', duration_ms: untimed || ms < 0 ? undefined : Math.abs(ms) };
}

/** A vendor's id is kept only if it is hex or a UUID. Any other could be a customer's name. */
export function storedId(id: string, digits: 16 | 32, builder: EventBuilder): string {
  if (id.length <= digits && HEX.test(id)) return id.toLowerCase().padStart(digits, '0');
  if (UUID.test(id)) {
    const hex = id.replaceAll('-', '').toLowerCase();
    return digits === 32 ? hex : sha256(hex).slice(0, digits);
  }
  const hidden = builder.hiddenId(id);
  if (hidden) return hidden.slice(0, digits);
  throw new InputError('an id is neither hex nor a UUID, and there is no pseudonym key to hide it with');
}
