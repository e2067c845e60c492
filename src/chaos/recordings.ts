import { existsSync, readFileSync } from 'node:fs';
import { filesUnder } from '../config/files.ts';
import { jsonOrText } from '../data.ts';
import { TraceEvent } from '../policy/event.ts';

/** Where a guard is told to write, unless the scenario names another file. */
export const DEFAULT_RECORDING = '$(VOLUME_DIR)/firebreak-events.jsonl';

export function readIfThere(file: string): string {
  return existsSync(file) ? readFileSync(file, 'utf8') : '';
}

/** The finished runs in a guard's events file. A killed pod leaves half a run, or half a line, which cannot be replayed. */
export function recordingsIn(text: string): TraceEvent[][] {
  const events = text.split('\n').flatMap((line) => TraceEvent.safeParse(jsonOrText(line)).data ?? []);
  const runs = events.filter(({ kind }) => kind === 'run');
  return runs.map((run) => events.filter(({ trace_id }) => trace_id === run.trace_id));
}

export function distinctWrites(recording: readonly TraceEvent[]): number {
  const writes = recording.filter(({ kind, effect }) => kind === 'tool' && effect === 'write');
  return new Set(writes.map(({ name, identity, span_id }) => `${name} ${identity ?? span_id}`)).size;
}

/** A sandbox holds a file for each write. */
export function writesIn(sandbox: string): number {
  return filesUnder(sandbox).length;
}
