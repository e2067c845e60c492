import { afterFreeTime } from './free-time.ts';

/** Callers that wait for a condition, each for a bounded time, in the order in which they came. */
export class Waiters {
  readonly #sleeping = new Set<() => void>();

  /** Has each waiter look at its condition again. */
  wake(): void {
    for (const wake of this.#sleeping) wake();
  }

  /** Calls `proceed` in the turn in which `isMet` holds, or once `limitMs` of free time has passed or a signal has fired. */
  async after<T>(
    isMet: () => boolean,
    limitMs: number,
    signals: AbortSignal[],
    proceed: () => Promise<T>,
  ): Promise<T> {
    const limit = new AbortController();
    const cancelLimit = afterFreeTime(limitMs, () => limit.abort());
    const giveUp = AbortSignal.any([limit.signal, ...signals]);
    let resume = (): void => {};
    const sleep = (): Promise<void> => new Promise((resolve) => (resume = resolve));
    const wake = (): void => resume();
    this.#sleeping.add(wake);
    giveUp.addEventListener('abort', wake);
    while (!isMet() && !giveUp.aborted) await sleep();
    giveUp.removeEventListener('abort', wake);
    this.#sleeping.delete(wake);
    cancelLimit();
    return proceed();
  }
}
