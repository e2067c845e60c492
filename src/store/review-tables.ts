export interface ReviewTables {
  reconciliations: ReconciliationRow;
  findings: FindingRow;
  reversals: ReversalRow;
}

/** The last time that all of a tool's records were read for an incident. */
export interface ReconciliationRow {
  incident_id: string;
  tool: string;
  /** Which findings are its own. Those of any other take are on their way in, or out. */
  take: number;
  /** Of the findings, so that a reading with nothing new writes none. */
  digest: string;
  source: 'records' | 'file';
  /** The period that the records speak for. */
  since: number;
  until: number;
  read_at: number;
  records: number;
  /** A JSON list of the reasons to think that a record is missing all the same. */
  problems: string;
}

/**
 * What the records say of one write.
 * - `found`: it has one. `unseen`: so has this, and no captured write explains it.
 * - `no-effect`: it has none, and that settles it. `absent`: it has none, and that settles nothing.
 */
export type FindingKind = 'found' | 'unseen' | 'no-effect' | 'absent';

export interface FindingRow {
  incident_id: string;
  tool: string;
  take: number;
  /** The write's `spanKey`. */
  span: string;
  agent: string;
  finding: FindingKind;
  repeat: 'certain' | 'possible' | 'deduplicated' | null;
  /** The span of the earlier write that decided `repeat`. */
  first: string | null;
  /** Capture alone had not shown it to be a repeat. */
  is_new_repeat: 0 | 1;
  /** The record, projected into an event. */
  body: string | null;
}

/**
 * - `queued` and `sent` are under way.
 * - `proven`: it reads back as undone. `unverified`: the service took it, and there is nothing to read back.
 * - `refuted`: the service took it, and it does not read back as undone. `unknown`: nobody knows if it arrived.
 * - `failed`: it had no effect, or was never sent.
 */
export type ReversalState = 'queued' | 'sent' | 'proven' | 'unverified' | 'refuted' | 'unknown' | 'failed';

/** The undoing of one thing at a service. It has one row, however many incidents list the write. */
export interface ReversalRow {
  /** A digest of the service's id for it, or else of the write's span. */
  target: string;
  /** The approved plan that it is a part of, and the id of that plan's workflow. */
  run: string;
  incident_id: string;
  tool: string;
  span: string;
  /** The span of the write that must still stand, where this one is reversed as its repeat. */
  keeps: string | null;
  approved_by: string;
  state: ReversalState;
  attempts: number;
  claimed_at: number | null;
  host: string | null;
  worker_pid: number | null;
  pid: number | null;
  /** Of the last attempt. Null while it runs, and if it was cut off. */
  outcome: 'applied' | 'failed' | 'unknown' | null;
  ended_at: number | null;
  /** Why that attempt did not apply. */
  cause: string | null;
  proof: string | null;
  proof_at: number | null;
}
