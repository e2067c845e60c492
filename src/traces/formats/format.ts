import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { describeRejection, type TraceEvent } from '../../policy/event.ts';
import type { EventBuilder } from '../../policy/event-builder.ts';
import { eventOfSpan, type RawSpan } from '../../policy/spans/raw-span.ts';
import { readTime } from '../times.ts';
import type { Unplaced } from './unplaced.ts';

/** A vendor's span, one of Firebreak's own events, or what is wrong with either, such as an `Unplaced`. An error quotes no data. */
export type Found = RawSpan | TraceEvent | InputError;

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

/** Parses one item. A failure names the fields at fault, and none of their values. */
export function parsed<T>(schema: z.ZodType<T>, item: unknown): T | InputError {
  const result = schema.safeParse(item);
  return result.success ? result.data : new InputError(describeRejection(result.error));
}

export const VendorId = z.union([z.string().min(1), z.number().transform(String)]);

/** A time in any spelling that `readTime` knows, as microseconds since 1970. */
export const Micros = z.union([z.string(), z.number()]).transform(readTime).pipe(z.number());
