import type { Role } from '../roles.ts';
import type { CaseTables } from './case-tables.ts';
import type { EventTables } from './event-tables.ts';
import type { GovernanceTables } from './governance-tables.ts';
import type { Verdict } from '../verdict.ts';

/** Times are milliseconds since 1970. Structured columns are JSON text. */
export interface Tables extends CaseTables, EventTables, GovernanceTables {
  tokens: TokenRow;
  /** A `link` is spent once, for a `cookie`. Both stand in for a token, and end when it does. */
  sessions: {
    hash: string;
    kind: 'link' | 'cookie';
    token_id: string;
    expires_at: number;
    groups: string | null;
  };
  switch_retries: SwitchRetryRow;
  nights: NightRow;
  audit: AuditRow;
  audit_head: { id: number; seq: number; hash: string };
  /** The one home of raw inputs, alert labels, plans and notes. Other tables point here by id. */
  erasables: { id: string; value: string };
  incidents: IncidentRow;
  /** Inputs that have been corrected since. A note may still quote them. */
  former_inputs: { inputs_id: string; incident_id: string };
  rollbacks: RollbackRow;
  alerts: { episode: string; incident_id: string; labels_id: string; received_at: number };
  steps: StepRow;
  attempts: AttemptRow;
  timeline: TimelineRow;
  notices: NoticeRow;
  /** The incidents and purges whose workflows have yet to hear of a change. Each change draws a new token. */
  signals: { id: string; token: string };
}

export interface TokenRow {
  id: string;
  hash: string;
  /** A person, or for the `agent` role the agent. */
  name: string;
  role: Role;
  created_at: number;
  expires_at: number | null;
  revoked_at: number | null;
}

export interface AuditRow {
  seq: number;
  at: number;
  actor: string;
  action: string;
  /** An id, a name or a sensitivity class. Never a pseudonym or free text: this table is not erasable. */
  object: string | null;
  purpose: string | null;
  outcome: 'allowed' | 'denied' | 'override';
  hash: string;
}

export type IncidentState = 'open' | 'closed' | 'cancelled';

export interface IncidentRow {
  id: string;
  state: IncidentState;
  runbook_name: string;
  /** The runbook as it was when the incident opened. */
  runbook: string;
  inputs_id: string;
  /** Held by the newest open incident of one runbook with one set of inputs. */
  join_key: string | null;
  /** The open incident that it would have joined, had that one still been stopping anything. */
  follows: string | null;
  started_by: string;
  window_start: number;
  /** Null until tools resume or the review begins. */
  window_end: number | null;
  opened_at: number;
  ended_at: number | null;
}

export type StepState =
  'pending' | 'waiting' | 'running' | 'verified' | 'unverified' | 'unknown' | 'failed' | 'skipped';

export interface StepRow {
  incident_id: string;
  id: string;
  owner: string;
  state: StepState;
  /** Rises when a person moves the step, so that a worker with an older view of it changes nothing. */
  turn: number;
  waiting_for: 'approval' | 'work' | null;
  /** Whether its workflow is to take it up, or to keep reading its proof. Null: only a person can move it. */
  recheck: 'now' | 'later' | null;
  /** When the step began to need a person. Null while it needs none. */
  asked_at: number | null;
  acked_by: string | null;
  escalate_at: number | null;
  escalated_to: string | null;
  plan_id: string | null;
  approved_by: string | null;
  /** What verify last saw, or why the step failed. */
  proof: string | null;
  /** When verify saw it. */
  proof_at: number | null;
  /** What verify could not look at, and what of that the owner has accepted. Each is a JSON list of sentences. */
  uncovered: string | null;
  accepted: string | null;
  started_at: number | null;
  ended_at: number | null;
}

export interface AttemptRow {
  incident_id: string;
  step_id: string;
  number: number;
  claimed_at: number;
  host: string;
  worker_pid: number;
  /** The process group of the attempt's command, which can outlive a killed worker. */
  pid: number | null;
  /** Null while it runs, and if it was cut off. `void`: its owner has asked for another. */
  outcome: 'applied' | 'failed' | 'unknown' | 'void' | null;
  ended_at: number | null;
  /** The end of what its command printed, if it failed and its step says `showOutput`. */
  output_id: string | null;
}

/** One message for one team through one connector. */
export interface NoticeRow {
  id: string;
  incident_id: string;
  step_id: string;
  team: string;
  connector: string;
  headline: string;
  /** Shared by the notices of one wait for a person: the first, and its reminders. */
  thread: string | null;
  tries: number;
  queued_at: number | null;
  /** 0 once it is delivered or given up. */
  is_pending: 0 | 1;
}

export interface TimelineRow {
  incident_id: string;
  seq: number;
  at: number;
  step_id: string | null;
  /** The person who acted. Null for Firebreak itself. */
  actor: string | null;
  kind: string;
  /** Firebreak's own words. What a person typed is behind `note_id`. */
  detail: string | null;
  note_id: string | null;
}

/** A version of a prompt that an incident took out of use, and the one that it put back. */
export interface RollbackRow {
  connector: string;
  prompt: string;
  withdrawn: string;
  restored: string;
  incident_id: string;
}

export interface NightRow {
  /** A digest of its body, so that publishing a night twice stores it once. */
  id: string;
  published_at: number;
  published_by: string;
  verdict: Verdict;
  findings: number;
  body: string;
}

/** A halt or a release that the leases have, and that a switch may not. */
export interface SwitchRetryRow {
  agent: string;
  holder: string;
  asked_at: number;
  /** Why the last try failed. Null until one has. */
  failure: string | null;
}
