import type { ClaimDesk } from '../claims/desk.ts';
import type { Services as IncidentServices } from '../incidents/services.ts';
import type { Caller } from '../roles.ts';
import type { DiskWatch } from '../store/health.ts';
import type { DrillStatus } from './drill-status.ts';
import type { LeasePolls } from './leases.ts';
import type { Metrics } from './metrics.ts';

/** A project's open state. */
export interface Stores extends IncidentServices {
  disk: DiskWatch;
  leaseDesk: LeasePolls;
  claimDesk: ClaimDesk;
  /** Throws, with the cause, unless the record and the leases both answer and have room. */
  checkHealth(): Promise<void>;
  close(): Promise<void>;
}

/** What the routes work with. */
export interface Services extends Stores {
  metrics: Metrics;
  /** Set while this server hosts a drill. It gives how the drill stands. */
  drill?: () => DrillStatus;
}

export interface Env {
  /** A caller in the same process passes itself. Over HTTP, a token names the caller. */
  Bindings: { caller?: Caller } | undefined;
  Variables: { caller: Caller };
}
