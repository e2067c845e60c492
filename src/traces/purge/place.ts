import type { Purpose } from '../../policy/roles.ts';
import type { PurgeStoreRow } from '../../store/governance-tables.ts';
import type { Governing, Outcome, Purging } from './context.ts';
import type { Selector } from './selector.ts';

/** One store's turn in one pass. */
export interface Turn {
  context: Purging;
  selector: Selector;
  requestedBy: string;
  purpose: Purpose;
  requestedAt: number;
  row: PurgeStoreRow;
  /** A person asked for this pass, so a delete is sent again without waiting. */
  isAsked: boolean;
  /** Compact SQLite even if leases lapse meanwhile. */
  mustCompact: boolean;
  /** Call it before deleting, so that after a crash an empty store is `gone` and not `nothing-matched`. */
  noteFound(found: number): Promise<void>;
}

/** One line of a receipt. */
export interface Place {
  count(context: Governing, selector: Selector): Promise<number>;
  /** Deletes what no hold covers and reads back. Safe to repeat, and to run twice at once. */
  clear(turn: Turn): Promise<Outcome | 'empty'>;
}
