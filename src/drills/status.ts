import type { Verdict } from '../policy/verdict.ts';

export interface DrillFault {
  fault: string;
  /** Where and when it is injected, in words. */
  description: string;
  fired: boolean;
  firedAt: number | null;
}

/** One line of the scorecard. `verdict` is null for a figure that is only reported. */
export interface Score {
  name: string;
  value: string;
  verdict: Verdict | null;
  /** Why it is not a pass. */
  why?: string;
}

/** A drill as it goes, for a shared screen. Times are milliseconds since 1970. */
export interface DrillStatus {
  name: string;
  phase: 'starting' | 'outage' | 'response' | 'over';
  startedAt: number;
  alertedAt: number | null;
  haltedAt: number | null;
  resumedAt: number | null;
  incident: string | null;
  faults: DrillFault[];
  /** Each write of the agent that a stub committed. */
  writes: { at: number; service: string; pod: string; isRepeat: boolean }[];
  /** Both are null until the drill is over. */
  scorecard: Score[] | null;
  verdict: Verdict | null;
}
