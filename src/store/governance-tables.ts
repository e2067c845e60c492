import type { Purpose } from '../roles.ts';
import type { KeptWriteRow } from './event-tables.ts';

export interface GovernanceTables {
  tombstones: TombstoneRow;
  holds: HoldRow;
  purges: PurgeRow;
  purge_stores: PurgeStoreRow;
  /** The writes of purged traces that an incident has yet to review. They lapse with its evidence. */
  kept_writes: KeptWriteRow;
  /** Where `backup` has written, so that a purge can follow. */
  backups: BackupRow;
}

/** Refuses the traces that have this mark and an event of this agent in this window. Empty text means any. */
export interface TombstoneRow {
  /** The digest of a trace id or a pseudonym, never the thing itself. */
  mark: string;
  agent: string;
  since: number;
  until: number;
}

export interface HoldRow {
  id: string;
  owner: string;
  reason_id: string;
  /** A sealed selector. Null once the hold is released. */
  scope: string | null;
  placed_by: string;
  placed_at: number;
  released_by: string | null;
  released_at: number | null;
}

export interface PurgeRow {
  id: string;
  incident_id: string | null;
  step_id: string | null;
  requested_by: string;
  purpose: Purpose;
  requested_at: number;
  /** A sealed selector, kept so that the stores can be read again. Null once it has lapsed or been superseded. */
  selector: string | null;
  /** The time range of the last pass. Null for named traces. */
  since: number | null;
  until: number | null;
  /** When its step stopped asking for it, since the inputs were corrected or a new plan was applied. */
  superseded_at: number | null;
  /** A pass is under way, and moves this on for as long as its process lives. */
  running_until: number | null;
  out_of_reach: string;
  withdrawn_cases: string;
  /** When a pass last reached the end. */
  passed_at: number | null;
  /** When the next pass is due. Null when the purge is done, or waits only for a hold's release. */
  due_at: number | null;
}

export type StoreState =
  'gone' | 'nothing-matched' | 'partial' | 'pending' | 'held' | 'awaiting-expiry' | 'unreachable';

export interface PurgeStoreRow {
  purge_id: string;
  name: string;
  position: number;
  state: StoreState;
  /** All that was ever counted. Null if the store has never answered. */
  found: number | null;
  remaining: number | null;
  /** The matches outside the time range, and those of them that a person must decide on. */
  outside: number | null;
  later: number | null;
  detail: string;
  /** As JSON: the sentences on what was not covered, and the items that were not searched. */
  uncovered: string | null;
  unsearched: string | null;
  read_at: number | null;
  /** When it first read back empty. Null again once a match is found. */
  emptied_at: number | null;
  /** Before this time, another look would show nothing new. */
  due_at: number | null;
  /** How many deletes the store has acknowledged, and when it last did. */
  deletes: number;
  deleted_at: number | null;
  /** A digest of what an acceptance answers for. */
  basis: string | null;
  accepted_by: string | null;
  acceptance_id: string | null;
}

export interface BackupRow {
  id: string;
  host: string;
  path: string;
  taken_at: number;
}
