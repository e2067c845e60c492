export interface EventTables {
  events: EventRow;
  evidence: { incident_id: string; agent: string; bundle: string; hash: string };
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
  /** For a write that succeeded, a digest that it shares with its repeats. */
  act: string | null;
  /** Its class's place in `Sensitivity`. A trace's class is the highest of its events'. */
  sensitivity: number;
  body: string;
}

export interface KeptWriteRow {
  incident_id: string;
  trace_id: string;
  span_id: string;
  agent: string;
  body: string;
  has_gap: number;
}
