import type { Pace, Timing } from './pace.ts';

/** The time of one run, which its pods and Firebreak's own timers share. */
export interface RunClock {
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

/** Makes the clocks of one scenario's runs. */
export interface Timekeeper {
  clock(pace?: Pace): RunClock;
  timing(): Timing;
}

/**
 * @param folder Exists, and every pod can write to it under the same path.
 * @param whyReal Why the pods can see a clock that is not Firebreak's to move, if they can.
 */
export function timekeeper(_folder: string, whyReal?: string): Timekeeper {
  return {
    clock: () => ({
      env: () => ({}),
      watch: () => () => {},
      now: Date.now,
      after(ms, act) {
        const timer = setTimeout(act, ms);
        return () => clearTimeout(timer);
      },
      during: (work) => work,
      close() {},
    }),
    timing: () => ({ time: 'real', start: 'cold', why: whyReal }),
  };
}
