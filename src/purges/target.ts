import type { Match, Survey } from '../plugin/kinds.ts';
import type { PurgeRow, PurgeStoreRow } from '../store/governance-tables.ts';
import type { PurgeServices } from './context.ts';
import type { Selector } from './selector.ts';

/** One store's turn in one pass. */
export interface StoreTurn {
  context: PurgeServices;
  purge: PurgeRow;
  row: PurgeStoreRow;
  selector: Selector;
  /** The window ends when an incident's tools resume, and they have not yet. */
  isOpen: boolean;
  /** The end of the window, as far as it has passed. What is written afterwards is not this purge's. */
  cutOff: number;
  /** `due`: the workflow's own pass. `proof`: every store is read again. `retry`: deletes are sent again too. */
  reason: 'due' | 'proof' | 'retry';
  /** Finish the rewrite of SQLite's file even if a new incident has to wait for it. */
  mustCompact: boolean;
  /** Call it before deleting, so that after a crash an empty store is `gone` and not `nothing-matched`. */
  noteFound(found: number): Promise<void>;
}

/** What a search says of all that is not a match. */
export interface SearchCoverage {
  /** The matches outside the time range. Null where they were not counted. */
  outside: number | null;
  /** One sentence for each part of the selector, or of the store, that was not searched. It names nothing. */
  uncovered: string[];
  unsearched: Survey['unsearched'];
}

export interface StoreSearch extends SearchCoverage {
  /** Null if the store cannot look for the selector at all. */
  found: number | null;
  /** Where records have names. */
  matches: Match[];
  /** What to know before agreeing to the deletion. */
  warning?: string | undefined;
}

/** What one turn made of one store. */
export interface StoreOutcome extends Partial<SearchCoverage> {
  /** `empty`: nothing that the purge may delete is left. Whether that is `gone` is for `judge`. */
  state: 'empty' | 'pending' | 'held' | 'awaiting-expiry' | 'unreachable';
  remaining: number | null;
  detail?: string;
  /** Why an empty read is not final yet. */
  whyPending?: string | undefined;
  /** The matches that turned up after the window's end. */
  later?: Pick<StoreSearch, 'found' | 'matches'> | undefined;
  /** When it is worth looking again, where that is known. */
  dueAt?: number | undefined;
}

/** One line of a receipt. */
export interface PurgeTarget {
  /** Reads only. `stores` are all those of the plan. */
  search(context: PurgeServices, selector: Selector, stores: readonly string[]): Promise<StoreSearch>;
  /** Deletes what no hold covers and reads back. Safe to repeat. */
  clear(turn: StoreTurn): Promise<StoreOutcome>;
  /** Whether records of a window that has ended still arrive in the ordinary way. */
  fillsLate?: boolean;
  outOfReach?: readonly string[] | undefined;
}
