/** `real` waits out every timer, and starts each process afresh. `fast` lets Firebreak cut both short where it can. */
export type Pace = 'real' | 'fast';

/** How the runs of a search kept time. */
export interface Timing {
  /** `virtual` in process. For a command, `shortened` once the clock has skipped a wait. */
  time: 'virtual' | 'shortened' | 'real';
  /** `warm` once an agent was forked from an interpreter that had its libraries loaded. */
  start: 'warm' | 'cold';
  /** A sentence on why a command's time could not be shortened, or not everywhere. */
  why?: string | undefined;
  /** A run may have read a clock that did not move with a skip, so it proves nothing. */
  wasNoticed?: true | undefined;
}

/** The time of one run, which its pods and Firebreak's own timers share. */
export interface Clock {
  /** Variables for each pod of the run. They go last, over the agent's own. */
  env(own: Record<string, string>): Record<string, string>;
  /** Watches a sandbox, by its process id outside, for as long as the run has it. The result ends that. */
  watch(sandboxPid: number): () => void;
  /** Milliseconds since 1970, as the pods see them. */
  now(): number;
  /** The result cancels the timer. */
  after(ms: number, act: () => void): () => void;
  /** Time does not skip while Firebreak itself works on something that a pod may be waiting for. */
  during<T>(work: Promise<T>): Promise<T>;
  close(): void;
}
