import { open } from 'node:fs/promises';
import { shownPath, unreadable } from '../config/yaml-file.ts';
import { errorCode, InputError } from '../errors.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { EventBuilder } from '../policy/event-builder.ts';
import { jsonOrText } from '../policy/json.ts';
import { FORMATS } from './formats/index.ts';

export const MAX_BATCH_EVENTS = 1000;

export interface ImportResult {
  traces: number;
  toolCalls: number;
  failedCalls: number;
  /** Calls to tools that the policy does not declare, of which only a pseudonym and an outcome are kept. */
  undeclaredCalls: number;
  badLines: { file: string; line: number; cause: string }[];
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
  const traces = new Set<string>();
  const result: ImportResult = { traces: 0, toolCalls: 0, failedCalls: 0, undeclaredCalls: 0, badLines: [] };
  let batch: TraceEvent[] = [];

  for (const path of files) {
    const file = shownPath(path);
    let isKnown = false;
    for await (const { line, record } of recordsOf(path)) {
      const format = FORMATS.find((candidate) => candidate.recognizes(record));
      isKnown ||= format !== undefined;
      const events: TraceEvent[] = [];
      try {
        if (!format)
          throw new InputError(typeof record === 'string' ? 'not JSON' : 'not a trace of a known format');
        events.push(...format.toEvents(record, builder));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        result.badLines.push({ file, line, cause: error.message });
      }
      for (const event of events) {
        traces.add(event.trace_id);
        if (event.kind === 'tool') {
          result.toolCalls++;
          if (event.code !== 'ok') result.failedCalls++;
          if (!builder.tool(event.name)) result.undeclaredCalls++;
        }
        if (batch.push(event) < MAX_BATCH_EVENTS) continue;
        await keep(batch);
        batch = [];
      }
    }
    if (!isKnown) {
      const known = FORMATS.map(({ name }) => name).join(', ');
      throw new InputError(`${file}: no line is a trace of a known format. Known: ${known}.`);
    }
    await keep(batch);
    batch = [];
  }
  return { ...result, traces: traces.size };
}

async function* recordsOf(path: string): AsyncGenerator<{ line: number; record: unknown }> {
  let line = 0;
  try {
    const file = await open(path);
    for await (const text of file.readLines()) {
      line++;
      // `trim` also takes a byte-order mark off.
      if (text.trim()) yield { line, record: jsonOrText(text.trim()) };
    }
  } catch (error) {
    throw errorCode(error) ? unreadable(path, error) : error;
  }
}
