import type { TraceEvent } from '../policy/event.ts';

export interface RepeatedWrite {
  tool: string;
  count: number;
  traces: string[];
}

export interface Diagnosis {
  traces: number;
  repeatedWrites: RepeatedWrite[];
  /** Writes with no identity: their tool is undeclared, or an identity field was missing. */
  uncheckedWrites: number;
}

/** Whether a call is a write that was really sent. */
export function isSentWrite(event: TraceEvent): boolean {
  return event.effect === 'write' && event.refused === undefined;
}

/** Writes with the same key are one business act, done for one job. */
export function actKey(write: TraceEvent, acrossTraces = false): string | undefined {
  const job = acrossTraces ? '' : (write.work_id ?? write.trace_id);
  return write.identity && [write.agent, write.name, write.identity, job].join('\n');
}

/** Finds successful writes that share an identity within one trace or job, or anywhere with `acrossTraces`. */
export async function diagnose(
  traces: AsyncIterable<TraceEvent[]>,
  acrossTraces: boolean,
): Promise<Diagnosis> {
  const acts = new Map<string, RepeatedWrite>();
  const diagnosis: Diagnosis = { traces: 0, repeatedWrites: [], uncheckedWrites: 0 };
  for await (const events of traces) {
    diagnosis.traces++;
    for (const write of events.filter((event) => isSentWrite(event) && event.code === 'ok')) {
      const key = actKey(write, acrossTraces);
      if (key === undefined) {
        diagnosis.uncheckedWrites++;
        continue;
      }
      const act = acts.get(key) ?? { tool: write.name, count: 0, traces: [] };
      acts.set(key, act);
      act.count++;
      if (act.traces.at(-1) !== write.trace_id) act.traces.push(write.trace_id);
    }
  }
  const repeatedWrites = [...acts.values()]
    .filter(({ count }) => count > 1)
    .toSorted((a, b) => b.count - a.count);
  return { ...diagnosis, repeatedWrites };
}
