// In a file of Firebreak's own events a trace goes whole, as it does in the store: few of its spans name the subject.
import { jsonOrText } from '../../../data.ts';
import { TraceEvent } from '../../../policy/event.ts';
import type { Mentions } from '../mentions.ts';
import { type Chunks, unwrap } from './bytes.ts';
import { rowsOf, textOf } from './rows.ts';

const TRACE_ID = /"trace_id": ?"([\da-f]{32})"/g;

/** The traces that are about a value. One that is only like a part of the envelope, such as a duration, marks none. */
export async function tracesMentioning(source: Chunks, mentions: Mentions): Promise<Set<string>> {
  const traces = new Set<string>();
  for await (const rows of rowsOf((await unwrap(source)).chunks, 'json-lines')) {
    for (const row of rows) {
      const event = row.includes('"trace_id"') && mentions.areIn(textOf(row)) ? eventIn(row) : undefined;
      if (event && mentions.areIn(JSON.stringify([event.args, event.result, event.work_id])))
        traces.add(event.trace_id);
    }
  }
  return traces;
}

export function isEventOf(traces: ReadonlySet<string>, row: string): boolean {
  // Few rows pass this, which costs far less than to parse each.
  const mayBe = traces.size > 0 && [...row.matchAll(TRACE_ID)].some(([, id = '']) => traces.has(id));
  return mayBe && traces.has(eventIn(row)?.trace_id ?? '');
}

function eventIn(row: string): TraceEvent | undefined {
  return TraceEvent.safeParse(jsonOrText(textOf(row).trim())).data;
}
