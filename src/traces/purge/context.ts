import type { Project } from '../../config/project.ts';
import type { Keyring } from '../../policy/keyring.ts';
import type { Store } from '../../store/database.ts';
import type { PurgeStoreRow } from '../../store/governance-tables.ts';
import type { OpenReview } from '../../store/kept-writes.ts';

/** What purges, holds and retention work with. */
export interface Governing {
  project: Project;
  store: Store;
  keyring: Keyring;
}

export interface Purging extends Governing {
  /** Asked inside each delete's transaction, so that no write drops out of a review. */
  openReviews(store: Store): Promise<OpenReview[]>;
}

/** What one pass made of one store. */
export type Outcome = Pick<PurgeStoreRow, 'state' | 'remaining' | 'detail'> & {
  /** When it is worth looking again, where that is known. */
  dueAt?: number;
};

/** The outcome of a store that has read back empty. */
export function emptied(found: number | null): Outcome {
  return found
    ? { state: 'gone', remaining: 0, detail: 'It reads back empty.' }
    : { state: 'nothing-matched', remaining: 0, detail: 'Nothing matched the selector.' };
}
