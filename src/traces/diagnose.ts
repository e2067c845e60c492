import type { TraceEvent } from '../policy/event.ts';
import { type Examination, examine } from './examine.ts';

const MAX_DETAILS = 1000;

export interface Diagnosis {
  traces: number;
  /** How many traces have each finding. */
  totals: { withFailure: number; withHiddenTimeout: number; withGap: number; replayable: number };
  /** Up to a thousand traces, those with a finding first. */
  details: Examination[];
}

/** Examines each trace by itself. Repeats lie across traces, and `src/effects` finds those. */
export async function diagnose(traces: AsyncIterable<TraceEvent[]>): Promise<Diagnosis> {
  const totals = { withFailure: 0, withHiddenTimeout: 0, withGap: 0, replayable: 0 };
  const notable: Examination[] = [];
  const quiet: Examination[] = [];
  let seen = 0;

  for await (const events of traces) {
    seen++;
    const examination = examine(events);
    totals.withFailure += Number(examination.firstFailure !== undefined);
    totals.withHiddenTimeout += Number(examination.hiddenTimeouts.length > 0);
    totals.withGap += Number(examination.gaps.length > 0);
    totals.replayable += Number(examination.replay.possible);
    const kept = hasFinding(examination) ? notable : quiet;
    if (kept.length < MAX_DETAILS) kept.push(examination);
  }
  return { traces: seen, totals, details: [...notable, ...quiet].slice(0, MAX_DETAILS) };
}

export function hasFinding({ firstFailure, gaps }: Examination): boolean {
  return firstFailure !== undefined || gaps.length > 0;
}
