import type { Logger } from 'pino';
import type { Project } from '../config/project.ts';
import type { Keyring } from '../policy/keyring.ts';
import type { Caller } from '../policy/roles.ts';
import type { Store } from '../store/database.ts';
import type { Metrics } from './metrics.ts';

/** What the routes work with. */
export interface Services {
  project: Project;
  store: Store;
  keyring: Keyring;
  log: Logger;
  metrics: Metrics;
}

export interface Env {
  /** A caller in the same process passes itself. Over HTTP, a token names the caller. */
  Bindings: { caller?: Caller } | undefined;
  Variables: { caller: Caller };
}
