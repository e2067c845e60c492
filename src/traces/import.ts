import type { TraceEvent } from '../policy/event.ts';
import type { EventBuilder } from '../policy/event-builder.ts';
import { toEvents } from './formats/format.ts';
import { MAX_BATCH_EVENTS } from './limits.ts';
import { ModelTurns } from './model-turns.ts';
import { BadLines, readFiles, type ReadRecord } from './read-files.ts';
import { type Counts, Tally } from './tally.ts';
import { TwinTraces } from './twin-traces.ts';
import { UntoldCalls } from './untold-calls.ts';

export interface ImportResult extends Counts {
  badLineCount: number;
  badLines: BadLines['listed'];
}

/**
 * Projects trace files through the policy and hands the events to `keep` in batches. Nothing raw leaves
 * this function. A bad line is reported, and the rest of its file is kept.
 */
export async function importFiles(
  files: readonly string[],
  builder: EventBuilder,
  keep: (events: TraceEvent[]) => Promise<unknown>,
): Promise<ImportResult> {
  const tally = new Tally(builder);
  const bad = new BadLines();
  const untold = new UntoldCalls(builder);
  const turns = new ModelTurns();
  const twins = new TwinTraces();
  const batch: TraceEvent[] = [];
  let previous: TraceEvent | undefined;
  const take = async (records: readonly ReadRecord[]): Promise<void> => {
    for (const { file, line, found } of records) {
      const record = { file, line, found: turns.settle(found) };
      const { events, errors } = toEvents(record.found, builder, previous);
      for (const error of errors) bad.add(record, error);
      untold.add(record, events);
      for (const event of events) {
        previous = event;
        tally.add(event);
        twins.add(record, event);
        if (batch.push(event) === MAX_BATCH_EVENTS) await keep(batch.splice(0));
      }
    }
  };
  try {
    for await (const records of readFiles(files)) await take(records);
    await take([...untold.end(), ...twins.end()]);
  } finally {
    // A later file that cannot be read must not cost an earlier one its last events.
    if (batch.length > 0) await keep(batch);
  }
  return { ...tally.total(), badLineCount: bad.count, badLines: bad.listed };
}
