import type { Project } from '../config/project.ts';
import type { Plugins } from '../plugin/registry.ts';
import type { Keyring } from '../policy/keyring.ts';
import type { Store } from '../store/database.ts';
import type { OpenReview } from '../store/kept-writes.ts';
import type { LeaseStore } from '../store/leases.ts';
import type { Selector } from './selector.ts';

/** What purges, holds and retention work with. */
export interface GovernanceServices {
  project: Project;
  store: Store;
  leases: LeaseStore;
  keyring: Keyring;
  plugins: Plugins;
}

/** The same, and what a purge must know of incidents and replicas. */
export interface PurgeServices extends GovernanceServices {
  /** Asked inside each delete's transaction, so that no write drops out of a review. */
  openReviews(store: Store): Promise<OpenReview[]>;
  /** One sentence for each replica whose pseudonyms no search from here can find. */
  foreignKeys(selector: Selector): Promise<string[]>;
  /** The end of a step's window, null while tools are halted, and whether the step still asks for this selector. */
  standingOf(
    step: { incident: string; step: string },
    selector: Selector,
  ): Promise<{ windowEnd: number | null; isWanted: boolean }>;
}
