import type { Generated } from 'kysely';
import type { ReviewTables } from './review-tables.ts';

export interface EventTables extends ReviewTables {
  events: EventRow;
  traces: TraceRow;
  purged_traces: PurgedTraceRow;
  open_writes: OpenWriteRow;
  evidence: EvidenceRow;
  dispositions: {
    incident_id: string;
    effect_id: string;
    disposition: string;
    decided_by: string;
    decided_at: number;
  };
}

export interface EventRow {
  trace_id: string;
  span_id: string;
  agent: string;
  started_at: number;
  unfinished: 0 | 1;
  /** It is a write that was sent, whatever came of it. */
  is_write: 0 | 1;
  /** Its tool, if it is a write that succeeded at a known time. */
  done_tool: string | null;
  /** For such a write with an identity, a digest that it shares with the other writes of its act. */
  act: string | null;
  /** The act's digest under another pseudonym key, by which a write under that key joins it. */
  other_act: string | null;
  /** Its class's place in `Sensitivity`. A trace's class is the highest of its events'. */
  sensitivity: number;
  body: string;
}

/** A summary of one agent's events in one trace. */
export interface TraceRow {
  id: string;
  agent: string;
  /** When its first event began, and its last. */
  started_at: number;
  last_at: number;
  events: number;
  /** How many of them are only the note that a span began. */
  unfinished: number;
  sensitivity: number;
  work_id: string | null;
  second_work_id: string | null;
  /** It is known to have no gap. With 0, only its events can tell. */
  is_whole: 0 | 1;
}

/** All that is remembered of a purged trace, so that a review or a bundle can say that it lacks one. */
export interface PurgedTraceRow {
  /** A digest of its id, as in its tombstone. */
  mark: string;
  agent: string;
  started_at: number;
  last_at: number;
  has_writes: 0 | 1;
  has_gap: 0 | 1;
}

/** A write that has begun and not ended, and whose end would show whether there is a repeat. */
export interface OpenWriteRow {
  trace_id: string;
  span_id: string;
  agent: string;
  source: 'live' | 'import';
  /** Since when its end has been waited for. Null once that was given up. */
  awaited_since: number | null;
}

export interface KeptWriteRow {
  incident_id: string;
  trace_id: string;
  span_id: string;
  agent: string;
  /** As it was in `events`. */
  act: string | null;
  body: string;
  has_gap: number;
}

/** A part of a bundle: its head, or one trace as one take found it. */
export interface EvidenceRow {
  incident_id: string;
  agent: string;
  /** Empty for the head. */
  trace_id: Generated<string>;
  /** The head names the last take that was finished. Parts of a later one are not in the bundle yet. */
  take: Generated<number>;
  /** How much of the trace the store had then, as `progressOf` gives it. */
  progress: Generated<number>;
  bundle: string;
  /** The SHA-256 of the trace's text. The head has that of the whole bundle. */
  hash: string;
}
