import type { TraceEvent } from '../../policy/event.ts';
import type { EventBuilder } from '../../policy/event-builder.ts';

/** One kind of trace file. A record is one JSON value: a line, or the whole file. */
export interface TraceFormat {
  name: string;
  recognizes(record: unknown): boolean;
  /** @throws InputError that names what is wrong with the record, and quotes none of it. */
  toEvents(record: unknown, builder: EventBuilder): TraceEvent[];
}
