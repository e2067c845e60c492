import type { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { Project } from '../config/project.ts';
import type { Plugins } from '../plugin/registry.ts';
import type { Keyring } from '../policy/keyring.ts';
import type { Store } from '../store/database.ts';
import type { LeaseStore } from '../store/leases.ts';

/** Tells one process that the store has changed. It saves a wait; polling finds the same things. */
export type EventBus = EventEmitter<{
  halts: [];
  replicas: [];
  decided: [incidentId: string];
  queued: [reversalRun: string];
}>;

/** What a server and a worker both work with. */
export interface Services {
  project: Project;
  store: Store;
  leases: LeaseStore;
  keyring: Keyring;
  log: Logger;
  plugins: Plugins;
  bus: EventBus;
}
