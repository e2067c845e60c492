import { webcrypto } from 'node:crypto';
import timerPromises from 'node:timers/promises';
import { promisify } from 'node:util';
import FakeTimers from '@sinonjs/fake-timers';
import { InputError } from '../../errors.ts';
import { nextTurn, realNow, realPause } from '../real-time.ts';
import { Drains } from './drains.ts';
import type { Patches } from './patches.ts';
import { Timer, TimerQueue } from './timer-queue.ts';

const EPOCH = Date.UTC(2026, 0, 1);
/** Real work that must finish before time may jump: files, and whatever is queued. */
const REAL_WORK = /^(Immediate|FSReq|CloseReq|GetAddrInfo)/;
/** nock passes a reply through two real timers, and one more round shows that nothing followed. */
const REAL_TIMER_ROUNDS = 3;

/** Someone whose timers live and die with them. */
export interface Actor {
  /** Runs one of its timers, now, later or never. */
  wake(callback: () => void): void;
  readonly isOver: boolean;
}

/**
 * A clock that jumps to the next timer whenever nothing else is pending. Between two such moments only one
 * actor runs. So timers and calls need no tag to tell whose they are.
 */
export class VirtualTime<Owner extends Actor> {
  running: Owner | undefined;
  /** Rises whenever something happens that may have started one of a transport's real timers. */
  activity = 0;
  readonly #clock: FakeTimers.Clock;
  readonly #timers: TimerQueue;
  readonly #waitsForRealTimers: boolean;
  readonly #foreignWorkers = countWorkers(process.getActiveResourcesInfo());
  readonly #drains = new Drains();
  #cryptoJobs = 0;

  constructor(patches: Patches, waitsForRealTimers: boolean) {
    if ('clock' in setTimeout) {
      throw new InputError(
        'Fake timers are already installed, and a search needs its own. Call vi.useRealTimers() first.',
      );
    }
    const clock = (this.#clock = FakeTimers.install({
      now: EPOCH,
      toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'Date', 'performance', 'hrtime'],
      shouldClearNativeTimers: true,
    }));
    patches.onUndo(() => clock.uninstall());
    this.#waitsForRealTimers = waitsForRealTimers;
    this.#timers = new TimerQueue(clock);
    this.#takeOverTimers();

    // Most such timers fire after their call has ended, and a new error for each would cost more than the call.
    const timedOut = new DOMException('The operation was aborted due to timeout', 'TimeoutError');
    patches.set(AbortSignal, 'timeout', (ms: number) => {
      const controller = new AbortController();
      setTimeout(() => controller.abort(timedOut), ms);
      return controller.signal;
    });
    // Node does not list these among its active resources, and agents use them to make idempotency keys.
    for (const method of ['digest', 'importKey', 'sign', 'verify', 'encrypt', 'decrypt']) {
      patches.wrap(webcrypto.subtle, method, (_args, original) => {
        this.#cryptoJobs++;
        return Promise.resolve(original()).finally(() => this.#cryptoJobs--);
      });
    }
  }

  /** Sets the date forward, before any timer is set. */
  skip(ms: number): void {
    if (ms > 0) this.#clock.setSystemTime(this.#clock.now + ms);
  }

  /** A timer that belongs to no actor. The result cancels it. */
  after(ms: number, act: () => void): () => void {
    const fire = (): void => {
      this.running = undefined;
      act();
    };
    const { id } = this.#timers.add(new Timer(this.#timers, fire, ms, false));
    return () => this.#timers.remove(id);
  }

  /**
   * Moves time on from the epoch until `work` is done.
   * @param onLate Called once `limitMs` of real time have passed. It must bring `work` to its end.
   */
  async drive<T>(work: () => Promise<T>, limitMs: number, onLate: () => void): Promise<T> {
    this.#clock.reset();
    this.#timers.clear();
    const progress = { isDone: false };
    const working = work().finally(() => (progress.isDone = true));
    working.catch(() => {});
    let deadline = realNow() + limitMs;
    for (let lateness = 0; lateness < 2;) {
      await this.#untilIdle(progress, deadline);
      if (progress.isDone) return working;
      if (realNow() > deadline) {
        lateness++;
        deadline = realNow() + limitMs;
        onLate();
        const last = this.#timers.lastDueAt;
        while (this.#timers.fireNext(last));
      } else if (!this.#timers.fireNext()) await realPause(1);
    }
    throw new InputError(
      "A stub, or the scenario's `halt` or `reset`, never finished. Look for a promise that is left pending.",
    );
  }

  async #untilIdle(progress: { isDone: boolean }, deadline: number): Promise<void> {
    for (let quietRounds = 0; ;) {
      const before = this.activity;
      await this.#drains.next();
      while (!progress.isDone && this.#isBusy() && realNow() < deadline) await nextTurn();
      if (!this.#waitsForRealTimers || progress.isDone || realNow() > deadline) return;
      if (quietRounds++ >= REAL_TIMER_ROUNDS && this.activity === before) return;
      await realPause(0);
      if (this.activity !== before) quietRounds = 0;
    }
  }

  #isBusy(): boolean {
    const resources = process.getActiveResourcesInfo();
    return (
      this.#cryptoJobs > 0 ||
      resources.some((kind) => REAL_WORK.test(kind)) ||
      countWorkers(resources) > this.#foreignWorkers
    );
  }

  /** Every timer function that the clock has replaced, those of `node:timers/promises` too, ends in one of these. */
  #takeOverTimers(): void {
    const clock = this.#clock;
    const clearNative = clock.clearTimeout;
    const set =
      (repeats: boolean) =>
      (callback: unknown, delay: unknown, ...args: unknown[]): Timer => {
        if (typeof callback !== 'function')
          throw new TypeError('The "callback" argument must be of type function.');
        return this.#addOwned(() => callback(...args), delay, repeats);
      };
    const clear = (timer: Parameters<typeof clearNative>[0]): void => {
      if (timer instanceof Timer) return this.#timers.remove(timer.id);
      // It is the number of one of ours, or a real timer from before the search.
      this.#timers.remove(Number(timer));
      clearNative(timer);
    };
    const methods = {
      setTimeout: set(false),
      setInterval: set(true),
      clearTimeout: clear,
      clearInterval: clear,
    };
    // The clock notes on each method how to put the original back.
    for (const [name, method] of Object.entries(methods))
      Reflect.set(clock, name, Object.assign(method, Reflect.get(clock, name)));
    // Its own promisified form would set a timer that nothing here fires.
    Object.assign(setTimeout, { [promisify.custom]: timerPromises.setTimeout });
  }

  #addOwned(callback: () => void, delay: unknown, repeats: boolean): Timer {
    const owner = this.running;
    const fire = (): void => {
      if (owner?.isOver) return this.#timers.remove(timer.id);
      this.running = owner;
      if (owner) owner.wake(callback);
      else callback();
    };
    const timer = new Timer(this.#timers, fire, delay, repeats);
    return this.#timers.add(timer);
  }
}

/** Child processes and threads. While module hooks are registered, each `import()` waits on a thread. */
function countWorkers(resources: string[]): number {
  return resources.filter((kind) => kind === 'ProcessWrap' || kind === 'MessagePort').length;
}
