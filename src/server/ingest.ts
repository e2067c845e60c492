import { type NewRepeats, repeatsAfter } from '../effects/new-repeats.ts';
import { judgingOf } from '../effects/stored-repeats.ts';
import { purgingWith } from '../incidents/purging.ts';
import { datedByArrival } from '../policy/clock.ts';
import type { TraceEvent } from '../policy/event.ts';
import { writeEvents } from '../store/database.ts';
import { addEvents } from '../store/events.ts';
import { withoutPurged } from '../purges/late-traces.ts';
import type { Services } from './context.ts';

/** Stores events, all or none, and counts the repeats that they bring to light. */
export async function ingest(
  services: Services,
  events: readonly TraceEvent[],
  source: NewRepeats['source'],
): Promise<void> {
  const agents = events.map(({ agent }) => agent);
  const dated = source === 'live' ? datedByArrival(events, Date.now()) : events;
  const repeats = await writeEvents(services.store, agents, async (tx) => {
    const changes = await addEvents(tx, await withoutPurged(tx, purgingWith(services), dated));
    return repeatsAfter(tx, judgingOf(services), changes, source);
  });
  services.metrics.countRepeats(repeats);
}
