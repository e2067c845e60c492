import { type NewRepeats, repeatsAfter } from '../effects/new-repeats.ts';
import { judgingOf } from '../effects/stored-repeats.ts';
import type { TraceEvent } from '../policy/event.ts';
import { write } from '../store/database.ts';
import { addEvents } from '../store/events.ts';
import type { Services } from './context.ts';

/** Stores events, all or none, and counts the repeats that they bring to light. */
export async function ingest(
  services: Services,
  events: readonly TraceEvent[],
  source: NewRepeats['source'],
): Promise<void> {
  const repeats = await write(services.store, async (tx) =>
    repeatsAfter(tx, judgingOf(services), await addEvents(tx, events), source),
  );
  services.metrics.countRepeats(repeats);
}
