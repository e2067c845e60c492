import type { ReplayPlan } from '../../guard/replay/session.ts';
import type { Pod, PodEnvironment } from '../pod.ts';
import type { Receiver } from '../transports/transport.ts';

export interface PodSpec {
  /** The stage adds each service's address. */
  env: PodEnvironment;
  services: { name: string; env?: string | undefined; origin?: string | undefined; receive: Receiver }[];
  onOutput: (text: string) => void;
  /** Told of a call that no stub could have answered. */
  onMistake: (error: Error) => void;
  /** Makes the pod a replay of a recording. It is lent a folder. */
  replay?: { plan: ReplayPlan; folder: string } | undefined;
}

/** What one run needs of the place where it happens. */
export interface Runtime {
  runId: string;
  /** How long a pod stays frozen for a second replica, which may be waiting for its lock. */
  maxFreezeMs: number;
  launch(spec: PodSpec): Promise<Pod>;
  /** A timer of Firebreak's own, on the runtime's clock. The result cancels it. */
  after(ms: number, act: () => void): () => void;
}

/** Where a scenario's runs happen: real processes and real time, or this process and virtual time. */
export interface Stage {
  host<T>(run: (runtime: Runtime) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}
