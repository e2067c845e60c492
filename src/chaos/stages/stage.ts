import type { ReplayPlan } from '../../guard/replay/session.ts';
import type { Pace, Timing } from '../../pods/time/pace.ts';
import type { BlockedHost } from '../network/blocked.ts';
import type { NetworkSpec, PodService } from '../network/pod-network.ts';
import type { Pod, PodEnvironment } from '../pod.ts';
import type { Isolation } from '../runners/runner.ts';

export interface PodSpec extends Pick<NetworkSpec, 'onStranger'> {
  /** The stage adds each service's address. */
  env: PodEnvironment;
  services: PodService[];
  /** One of the scenario's other commands, to run in the agent's place. */
  command?: string[] | undefined;
  /** Whether a fault has failed one of the pod's calls, and it has not made that call again. */
  owesRetry?: () => boolean;
  /** Told, once the pod has ended, of the hosts that it was kept from. */
  onBlocked?: (hosts: BlockedHost[]) => void;
  onOutput: (text: string) => void;
  /** Whether it is shown or searched for secrets. If not, nobody need put a function's result or error in words. */
  isOutputRead?: boolean;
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
  /** Milliseconds since 1970, as the agent sees them. */
  now: () => number;
  /** A timer of Firebreak's own, on the runtime's clock. The result cancels it. */
  after(ms: number, act: () => void): () => void;
}

/** Where a scenario's runs happen: real processes and real time, or this process and virtual time. */
export interface Stage {
  isolation: Isolation;
  timing?: () => Timing;
  /** @param variation Above 0, a run in process has another clock, seed, id and latency, to show what those decide. */
  host<T>(run: (runtime: Runtime) => Promise<T>, pace?: Pace, variation?: number): Promise<T>;
  close(): Promise<void>;
}
