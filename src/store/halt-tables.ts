import type { Claim, Usage } from '../policy/claim-rule.ts';
import type { LeaseRequest } from '../policy/halt.ts';

export interface HaltTables {
  agents: AgentRow;
  /** A holder has one row for each kind of scope. */
  halts: {
    agent: string;
    holder: string;
    kind: 'all' | 'writes' | 'tools';
    scope: string;
    epoch: number;
    placed_at: number;
  };
  replicas: ReplicaRow;
  /** The audit entries of halts and resumes, until they have joined the chain. */
  audit_outbox: OutboxRow;
  claims: Claim;
  trips: TripRow;
  usage_bounds: UsageBoundRow;
}

/** No more than this of a tool's limits is used by its claims after `since`. */
export interface UsageBoundRow extends Usage {
  agent: string;
  tool: string;
  /** The length of the window that it was counted for. */
  per_ms: number;
  since: number;
}

/** A limit that has tripped, until an incident has taken its halt over or a person has released it. */
export interface TripRow {
  agent: string;
  tool: string;
  tripped_at: number;
  /** Until its halt is placed, the trip itself refuses the tool's claims. */
  is_halted: 0 | 1;
  /** The incidents that its alert opened or joined, as a JSON list. Null until the alert is raised. */
  incidents: string | null;
}

export interface OutboxRow {
  id: string;
  at: number;
  actor: string;
  action: string;
  object: string;
  outcome: 'allowed' | 'override';
}

export interface AgentRow {
  name: string;
  /** Rises when its halts change. */
  epoch: number;
  /** Rises when any of its replicas is heard. It puts requests in order without a clock. */
  beat: number;
  /** When a replica of it first reported its capture. */
  captured_since: number | null;
}

/** Its times are for people, and for matching with windows and writes. None decides whether it is stopped. */
export interface ReplicaRow {
  agent: string;
  name: string;

  /** The last epoch that the replica acknowledged. */
  epoch: number | null;
  mode: LeaseRequest['mode'];
  when_unreachable: LeaseRequest['whenUnreachable'];
  writes_in_flight: number;
  /** How many calls a gateway has carried that named no job. */
  unnamed_calls: number;
  prompt_version: string | null;
  /** A list of every version that it has run lately, where that is more than one. */
  prompt_versions: string | null;
  release: string | null;
  pid_space: string | null;
  pid: number | null;

  /** The agent's beat, its epoch and the time, at the replica's first request. */
  joined_beat: number;
  joined_epoch: number;
  joined_at: number;
  /** The agent's beat at its last request. */
  heard_beat: number;
  /** The longest lease that it was given. */
  lease_ms: number;
  lease_until: number;
  /** The agent's epoch when the lease lapsed or was given back. Null while it is held. */
  ended_epoch: number | null;

  left_at: number | null;
  /** How it is known to have ended without a goodbye. A request from it takes that back. */
  gone: 'process' | 'kubernetes' | 'stated' | null;
  gone_at: number | null;
  stated_by: string | null;
  reason_id: string | null;

  reports_capture: 0 | 1;
  key_id: string | null;
  /** Every event from before this time is stored, or is within one of `losses`. */
  delivered_until: number;
  lost_events: number;
  /** A list of the periods in which it gave up on events. */
  losses: string;
  /** The last period in which it was known to obey a halt of every write. No end: it still does. */
  halted_since: number | null;
  halted_until: number | null;
}
