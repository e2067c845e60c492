import type { TraceEvent } from '../policy/event.ts';
import { write } from '../store/database.ts';
import { addEvents } from '../store/events.ts';
import type { Services } from './context.ts';

/** Stores events, all or none, and counts the repeats that they bring to light. */
export async function ingest(
  { store, metrics }: Services,
  events: readonly TraceEvent[],
  source: 'live' | 'import',
): Promise<void> {
  metrics.countRepeats(await write(store, (tx) => addEvents(tx, events)), source);
}
