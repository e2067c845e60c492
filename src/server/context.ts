import type { Services as IncidentServices } from '../incidents/services.ts';
import type { Caller } from '../policy/roles.ts';
import type { Metrics } from './metrics.ts';

/** What the routes work with. */
export interface Services extends IncidentServices {
  metrics: Metrics;
  /** Set while this server hosts a drill. It gives how the drill stands. */
  drill?: () => object;
}

export interface Env {
  /** A caller in the same process passes itself. Over HTTP, a token names the caller. */
  Bindings: { caller?: Caller } | undefined;
  Variables: { caller: Caller };
}
