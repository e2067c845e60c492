import { setTimeout as sleep } from 'node:timers/promises';
import type { Child, Exit } from './child.ts';

export interface RestartPolicy {
  afterMs: number;
  /** Told of each exit that `stop` did not ask for, and how many starts there have been. It throws to give up. */
  onExit(exit: Exit, starts: number): void;
}

/** Keeps a process running, as a kubelet does: each time that it ends, another is started. */
export class Supervisor {
  /** Settles when the last process has ended, and fails with what `onExit` threw. */
  readonly done: Promise<void>;
  readonly #stopping = new AbortController();
  #child: Child;

  constructor(start: () => Child, policy: RestartPolicy) {
    this.#child = start();
    this.done = this.#keepRunning(start, policy);
  }

  /** The latest process. To kill it is to restart it. */
  get child(): Child {
    return this.#child;
  }

  /** Ends the process, and starts no other. */
  async stop(signal: NodeJS.Signals = 'SIGKILL', graceMs?: number): Promise<void> {
    this.#stopping.abort();
    await this.#child.stop(signal, graceMs);
  }

  async #keepRunning(start: () => Child, policy: RestartPolicy): Promise<void> {
    const { signal } = this.#stopping;
    for (let starts = 1; ; starts++) {
      const exit = await this.#child.ended;
      if (signal.aborted) return;
      policy.onExit(exit, starts);
      await sleep(policy.afterMs, undefined, { signal }).catch(() => {});
      if (signal.aborted) return;
      this.#child = start();
    }
  }
}
