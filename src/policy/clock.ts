// Windows and halts go by the server's clock, so events have to as well.
import type { TraceEvent } from './event.ts';

/** In the answers to a guard: the server's time, in milliseconds since 1970. `Date` is cached, and proxies rewrite it. */
export const TIME_HEADER = 'firebreak-time';

/** A sender's clock that is this close to the server's is taken as it is. */
export const CLOCK_TOLERANCE_MS = 2000;

/** One batch may mix senders, and the one that is furthest ahead must not drag the others into the past. */
const MAX_SPREAD_MS = 10_000;

/** Moves the events that are dated after their arrival back to just before it, as far apart as they were. */
export function datedByArrival(events: readonly TraceEvent[], now: number): readonly TraceEvent[] {
  const isAhead = ({ started_at }: TraceEvent): boolean => started_at > now + CLOCK_TOLERANCE_MS;
  const lead = events.filter(isAhead).reduce((most, event) => Math.max(most, endOf(event) - now), 0);
  if (lead === 0) return events;
  return events.map((event) =>
    isAhead(event) ? shifted(event, Math.max(-lead, now - MAX_SPREAD_MS - endOf(event))) : event,
  );
}

export function shifted(event: TraceEvent, byMs: number): TraceEvent {
  return { ...event, started_at: Math.max(0, event.started_at + byMs) };
}

function endOf({ started_at, duration_ms = 0 }: TraceEvent): number {
  return started_at + duration_ms;
}
