import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { describeRejection, type TraceEvent } from '../../policy/event.ts';
import type { EventBuilder } from '../../policy/event-builder.ts';
import { eventOfSpan, type RawSpan } from '../../policy/spans/raw-span.ts';

/** A vendor's span, one of Firebreak's own events, or what is wrong with either. An error quotes no data. */
export type Found = RawSpan | TraceEvent | InputError;

/** One kind of trace file. A record is one JSON value: a line, a whole file, or an item of its list. */
export interface TraceFormat {
  name: string;
  recognizes(record: unknown): boolean;
  /** Starts one import. */
  reader(): Reader;
}

export interface Reader {
  read(record: unknown): Found[];
  /** For a format that spreads one span over several records: what is still incomplete. */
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

/** A time in microseconds since 1970, if it is one that an event can hold. */
export function isMicros(time: number): boolean {
  return Number.isSafeInteger(time) && time >= 0;
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d+))? ?(Z|[+-]\d\d:?\d\d)?$/;

/** An ISO time, or milliseconds since 1970, as microseconds. Vendors leave the zone out when they mean UTC. */
export const Micros = z
  .union([z.string(), z.number()])
  .transform((time) => {
    if (typeof time === 'number') return Math.round(time * 1000);
    const [, day, clock, fraction = '', zone = 'Z'] = ISO_TIME.exec(time) ?? [];
    return Date.parse(`${day}T${clock}${zone}`) * 1000 + Number(fraction.padEnd(6, '0').slice(0, 6));
  })
  .refine(isMicros);
