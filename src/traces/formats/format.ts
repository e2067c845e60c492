import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { describeRejection, type TraceEvent } from '../../policy/event.ts';
import type { EventBuilder } from '../../policy/event-builder.ts';
import { eventOfSpan, type RawSpan, type SpanContent } from '../../policy/spans/raw-span.ts';
import { readTime } from '../times.ts';
import type { CallSign } from './call-signs.ts';
import { markOf, Unplaced, unreadSpan } from './unplaced.ts';

/** A vendor's span, with what it may turn out to be once the rest of its trace is read. */
export interface FoundSpan extends RawSpan {
  sign?: CallSign | undefined;
  /** No framework has said what it is, as one does of a graph's node. */
  isUnlabelled?: boolean | undefined;
  /** It names a model and does not say what it is, so it is that model's turn unless one is inside it. */
  asModel?: SpanContent | undefined;
}

/** A vendor's span, one of Firebreak's own events, or what is wrong with either, such as an `Unplaced`. An error quotes no data. */
export type Found = FoundSpan | TraceEvent | InputError;

/** One kind of trace file. A record is one JSON value: a line, a whole file, or an item of its list. */
export interface TraceFormat {
  name: string;
  recognizes(record: unknown): boolean;
  /** Starts one import. */
  reader(): Reader;
}

export interface Reader {
  read(record: unknown, line: number): Found[];
  /** Whether a record that no format recognizes is this reader's, in a file that it has read from. */
  claims?(record: unknown): boolean;
  /** Told of a line that holds no record, in a file that it has read from. That line is reported already. */
  lost?(line: number): Unplaced[];
  /** Called after each file. */
  endFile?(): Found[];
  /** For a format that spreads one span over several records: what is still incomplete after the last file. */
  end?(): Found[];
}

/** Takes what was found through the policy. */
export function toEvent(found: Found, builder: EventBuilder): TraceEvent | InputError {
  if (found instanceof InputError) return found;
  try {
    return 'v' in found ? builder.admit(found) : eventOfSpan(found, builder);
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

/**
 * Takes what one record held through the policy. An error that names its trace also gives an event.
 * @param previous The last event of the record before.
 */
export function toEvents(
  found: readonly Found[],
  builder: EventBuilder,
  previous?: TraceEvent,
): { events: TraceEvent[]; errors: InputError[] } {
  const events: TraceEvent[] = [];
  const errors: InputError[] = [];
  for (const one of found) {
    const event = toEvent(one, builder);
    if (event instanceof InputError) errors.push(event);
    else events.push(event);
  }
  if (errors.length === 0) return { events, errors };
  const starts = new Map(
    [...(previous ? [previous] : []), ...events].map((event) => [event.trace_id, event.started_at]),
  );
  const marks = errors.flatMap(
    (error) => (error instanceof Unplaced && markOf(error, builder, (trace) => starts.get(trace))) || [],
  );
  return { events: [...events, ...marks], errors };
}

/** Parses one item. A failure names the fields at fault, and none of their values. */
export function parsed<T>(schema: z.ZodType<T>, item: unknown): T | InputError {
  const result = schema.safeParse(item);
  return result.success ? result.data : new InputError(describeRejection(result.error));
}

/** Parses a vendor's span. If that fails, its trace is incomplete. */
export function parsedSpan<T>(
  schema: z.ZodType<T>,
  item: unknown,
  traceId: unknown,
  spanId: unknown,
): T | InputError {
  const span = parsed(schema, item);
  if (!(span instanceof InputError)) return span;
  const advice = /(_t|T)ime\b/.test(span.message) ? '. Write a time as ISO 8601' : '';
  return unreadSpan(span.message + advice, {
    traceId: VendorId.safeParse(traceId).data,
    spanId: VendorId.safeParse(spanId).data,
  });
}

export const VendorId = z.union([z.string().min(1), z.number().transform(String)]);

/** A time in any spelling that `readTime` knows, as microseconds since 1970. */
export const Micros = z.union([z.string(), z.number()]).transform(readTime).pipe(z.number());

/** The end of a span, which is empty until it has one. */
export const EndMicros = z.preprocess((time) => time || undefined, Micros.optional());
