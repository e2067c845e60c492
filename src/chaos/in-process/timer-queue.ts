const MAX_DELAY_MS = 2 ** 31 - 1;

/** Far above the ids of Node's own timers, so that a number tells whose timer it is. */
let lastId = 1e12;

/** What `setTimeout` and `setInterval` return on virtual time. */
export class Timer {
  readonly id = ++lastId;
  dueAt = 0;
  readonly fire: () => void;
  readonly delayMs: number;
  readonly repeats: boolean;
  readonly #queue: TimerQueue;
  #hasRef = true;

  constructor(queue: TimerQueue, fire: () => void, delay: unknown, repeats: boolean) {
    const ms = Math.trunc(Number(delay));
    this.#queue = queue;
    this.fire = fire;
    this.delayMs = ms > MAX_DELAY_MS ? 1 : ms > 0 ? ms : repeats ? 1 : 0;
    this.repeats = repeats;
  }

  ref(): this {
    this.#hasRef = true;
    return this;
  }

  unref(): this {
    this.#hasRef = false;
    return this;
  }

  hasRef(): boolean {
    return this.#hasRef;
  }

  refresh(): this {
    this.#queue.remove(this.id);
    return this.#queue.add(this);
  }

  [Symbol.toPrimitive](): number {
    return this.id;
  }
}

/**
 * The timers of a fake clock. A client sets one for each call and nearly always clears it, and those of
 * `@sinonjs/fake-timers` are slow to make.
 */
export class TimerQueue {
  readonly #clock: { now: number };
  /** The next to fire is last. */
  #timers: Timer[] = [];
  #isFiring = false;

  constructor(clock: { now: number }) {
    this.#clock = clock;
  }

  get lastDueAt(): number | undefined {
    return this.#timers[0]?.dueAt;
  }

  /** Timers that are due together fire in the order in which they were added. */
  add<Added extends Timer>(timer: Added): Added {
    // A timer that sets itself again with no delay must not hold time still.
    timer.dueAt = this.#clock.now + (timer.delayMs || (this.#isFiring ? 1 : 0));
    const at = this.#timers.findLastIndex(({ dueAt }) => dueAt > timer.dueAt);
    this.#timers.splice(at + 1, 0, timer);
    return timer;
  }

  remove(id: number): void {
    const at = this.#timers.findLastIndex((timer) => timer.id === id);
    if (at >= 0) this.#timers.splice(at, 1);
  }

  clear(): void {
    this.#timers = [];
  }

  /** Moves the clock to the next timer and fires it. It says whether there was one by then. */
  fireNext(by = Infinity): boolean {
    const timer = this.#timers.at(-1);
    if (!timer || timer.dueAt > by) return false;
    this.#timers.pop();
    this.#clock.now = timer.dueAt;
    if (timer.repeats) this.add(timer);
    this.#isFiring = true;
    try {
      timer.fire();
    } finally {
      this.#isFiring = false;
    }
    return true;
  }
}
