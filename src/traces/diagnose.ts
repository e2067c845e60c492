import { actKey, isDoneWrite } from '../policy/acts.ts';
import type { TraceEvent } from '../policy/event.ts';
import { type Examination, examine } from './examine.ts';

const MAX_DETAILS = 1000;

export interface RepeatedWrite {
  tool: string;
  count: number;
  traces: string[];
}

export interface Diagnosis {
  traces: number;
  /** How many traces have each finding. */
  totals: { withFailure: number; withHiddenTimeout: number; withGap: number; replayable: number };
  repeatedWrites: RepeatedWrite[];
  /** Writes with no identity: their tool is undeclared, or an identity field was missing. */
  uncheckedWrites: number;
  /** Up to a thousand traces, those with a finding first. */
  details: Examination[];
}

/**
 * Examines each trace, and finds successful writes that share an identity within one trace or job, or
 * anywhere with `acrossTraces`.
 */
export async function diagnose(
  traces: AsyncIterable<TraceEvent[]>,
  acrossTraces: boolean,
): Promise<Diagnosis> {
  const acts = new Map<string, RepeatedWrite>();
  const totals = { withFailure: 0, withHiddenTimeout: 0, withGap: 0, replayable: 0 };
  const notable: Examination[] = [];
  const quiet: Examination[] = [];
  let seen = 0;
  let uncheckedWrites = 0;

  for await (const events of traces) {
    seen++;
    const examination = examine(events);
    totals.withFailure += Number(examination.firstFailure !== undefined);
    totals.withHiddenTimeout += Number(examination.hiddenTimeouts.length > 0);
    totals.withGap += Number(examination.gaps.length > 0);
    totals.replayable += Number(examination.replay.possible);
    const kept = hasFinding(examination) ? notable : quiet;
    if (kept.length < MAX_DETAILS) kept.push(examination);

    // An imported trace may name its job on the root span alone.
    const job = events.find(({ work_id }) => work_id !== undefined)?.work_id;
    for (const write of events.filter(isDoneWrite)) {
      const key = actKey({ ...write, work_id: write.work_id ?? job }, acrossTraces);
      if (key === undefined) {
        uncheckedWrites++;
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
  return {
    traces: seen,
    totals,
    repeatedWrites,
    uncheckedWrites,
    details: [...notable, ...quiet].slice(0, MAX_DETAILS),
  };
}

export function hasFinding({ firstFailure, gaps }: Examination): boolean {
  return firstFailure !== undefined || gaps.length > 0;
}
