import { InputError } from '../../errors.ts';
import { jsonOrText } from '../data.ts';
import { sha256 } from '../digest.ts';
import type { Code, TraceEvent } from '../event.ts';
import {
  type EventBuilder,
  NOT_CAPTURED,
  type Outcome,
  type RawAnswer,
  type RawCall,
} from '../event-builder.ts';

/** A span that another program recorded, in Firebreak's terms and still raw. */
export interface RawSpan {
  traceId: string;
  spanId: string;
  parentId: string | undefined;
  /** Microseconds since 1970. */
  start: number;
  /** Absent if the span never ended. */
  end: number | undefined;
  /** It ended, and the source does not say how long it took. */
  untimed?: boolean | undefined;
  call: RawCall;
  /** Absent unless the source says that the span failed. */
  failure: Code | undefined;
  /** The tool's reply is marked as an error, as by `is_error` beside its content. */
  returnedFailure?: boolean | undefined;
  result: unknown;
  answer?: RawAnswer | undefined;
}

const UUID = /^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$/i;
// Some stores print an id as a number, without its leading zeros.
const HEX = /^[0-9a-f]+$/i;

/** Projects a vendor's span through the policy. */
export function eventOfSpan(span: RawSpan, builder: EventBuilder): TraceEvent {
  const { call, start, end, parentId } = span;
  const place = {
    trace_id: storedId(span.traceId, 32, builder),
    span_id: storedId(span.spanId, 16, builder),
    parent_id: parentId === undefined ? undefined : storedId(parentId, 16, builder),
    seq: start,
    started_at: Math.floor(start / 1000),
    imported: true as const,
  };
  const outcome: Outcome =
    end === undefined
      ? { code: 'timeout', duration_ms: 0, unfinished: true }
      : { code: span.failure ?? 'ok', duration_ms: Math.max(0, Math.round((end - start) / 1000)) };
  if (call.kind !== 'tool')
    return builder.finish(builder.begin(call), place, outcome, span.result, span.answer);

  const result = jsonOrText(span.result);
  if (
    outcome.code === 'ok' &&
    (span.returnedFailure ||
      [span.result, result].some((form) => builder.codeOfResult(call.name, form) !== 'ok'))
  ) {
    outcome.code = 'failed';
    outcome.returned_failure = true;
  }
  // A call that threw has no result to miss.
  const kept = result === undefined && outcome.code === 'ok' ? NOT_CAPTURED : result;
  const projected = builder.begin(call.args === undefined ? { ...call, args: NOT_CAPTURED } : call);
  return builder.finish(projected, place, outcome, kept);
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
