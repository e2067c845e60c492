import type { Verdict } from '../verdict.ts';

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

/** One time that a team was asked about a step. */
export interface Turn {
  step: string;
  team: string;
  since: number;
  /** When the step moved on, or was handed to another team. Null while it waits. */
  until: number | null;
  /** The first word from one of the team's members. */
  answer: { at: number; by: string } | null;
  /** The step escalated for want of that word. */
  wasPassedOver: boolean;
}

/** A drill as it goes, for a shared screen. Times are milliseconds since 1970. */
export interface DrillStatus {
  name: string;
  phase: 'starting' | 'outage' | 'response' | 'over';
  /** When the outage began, and until then when the drill did. */
  startedAt: number;
  alertedAt: number | null;
  haltedAt: number | null;
  resumedAt: number | null;
  incident: string | null;
  faults: DrillFault[];
  turns: Turn[];
  /** Each write of the agent that a stub has committed since `startedAt`. */
  writes: { at: number; service: string; pod: string; isRepeat: boolean }[];
  /** Both are null until the drill is over. */
  scorecard: Score[] | null;
  verdict: Verdict | null;
  /** Once it is over: the file that keeps all this after the drill's server has stopped. */
  report?: string;
}
