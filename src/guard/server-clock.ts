import { CLOCK_TOLERANCE_MS, shifted } from '../policy/clock.ts';
import type { TraceEvent } from '../policy/event.ts';

/** How far the server's clock is from this process's, as its answers show. */
export class ServerClock {
  #offsetMs = 0;

  /** The server read its clock at some moment of the round trip, so a slow answer is never taken for a wrong clock. */
  note(serverTime: number, roundTripMs: number): void {
    const least = serverTime - Date.now();
    const fits = (offsetMs: number): boolean =>
      offsetMs >= least - CLOCK_TOLERANCE_MS && offsetMs <= least + roundTripMs + CLOCK_TOLERANCE_MS;
    if (!fits(this.#offsetMs)) this.#offsetMs = fits(0) ? 0 : least;
  }

  /** The events, dated by the server's clock. */
  date(events: TraceEvent[]): TraceEvent[] {
    return this.#offsetMs === 0 ? events : events.map((event) => shifted(event, this.#offsetMs));
  }
}
