import type { Project } from '../config/project.ts';
import type { Plugins } from '../plugin/registry.ts';
import type { Keyring } from '../policy/keyring.ts';
import type { Store } from '../store/database.ts';
import type { LeaseStore } from '../store/leases.ts';

/** What reading leases and halts takes. */
export interface HaltReadServices {
  project: Project;
  store: Store;
  leases: LeaseStore;
  keyring: Keyring;
  plugins: Plugins;
}

/** What changing a halt takes. The event has held polls answered at once. */
export interface HaltServices extends HaltReadServices {
  bus: { emit(event: 'halts'): unknown };
}
