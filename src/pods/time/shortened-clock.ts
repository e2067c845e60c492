import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { errorCode } from '../../errors.ts';
import { MAX_TIMER_MS } from '../../time.ts';
import { inert } from '../../wording.ts';
import { sleepersIn, strangerAt } from './idle.ts';
import type { Clock } from './pace.ts';
import { Page } from './page.ts';

/** How long nothing must have stirred. It is at least a tick of the clock with which the kernel stamps files. */
const QUIET_MS = 10;
/** Accepting a connection, reading its request and answering it take a turn of our own event loop each. */
const TURNS = 4;

export const CLOCK_VARIABLE = 'FIREBREAK_CLOCK';

/** What came of trying to shorten a scenario's time. */
export interface Shortening {
  hasSkipped: boolean;
  wasNoticed?: true;
  why?: string | undefined;
}

interface Timer {
  deadline: number;
  act: () => void;
  handle?: NodeJS.Timeout;
}

/** A moment at which every thread of the run was asleep. */
interface Lull {
  mark: string;
  pids: string[];
  at: number;
  realDate: number;
}

/**
 * Real time, from which the stretches are cut in which a run does nothing but wait. Work takes as long as it does,
 * and timers end in the order in which they would have, so the agent cannot tell.
 */
export class ShortenedClock implements Clock {
  readonly #library: string;
  readonly #page: Page;
  readonly #outcome: Shortening;
  readonly #sandboxes = new Set<{ pid: number }>();
  readonly #timers = new Set<Timer>();
  readonly #followers = new Set<string>();
  #skippedMs = 0;
  #work = 0;
  #waits: string | undefined;
  #isClosed = false;

  constructor(library: string, pageFile: string, outcome: Shortening) {
    this.#library = library;
    this.#page = new Page(pageFile);
    this.#outcome = outcome;
    void this.#skipLulls();
  }

  env({ LD_PRELOAD }: Record<string, string>): Record<string, string> {
    return { LD_PRELOAD: `${this.#library} ${LD_PRELOAD ?? ''}`.trim(), [CLOCK_VARIABLE]: this.#page.path };
  }

  watch(pid: number): () => void {
    const sandbox = { pid };
    this.#sandboxes.add(sandbox);
    return () => void this.#sandboxes.delete(sandbox);
  }

  now = (): number => Date.now() + this.#skippedMs;

  after = (ms: number, act: () => void): (() => void) => {
    const timer: Timer = { deadline: this.#monotonic() + ms, act };
    this.#timers.add(timer);
    this.#arm(timer);
    return () => {
      clearTimeout(timer.handle);
      this.#timers.delete(timer);
    };
  };

  during<T>(work: Promise<T>): Promise<T> {
    this.#work++;
    return work.finally(() => this.#work--);
  }

  close(): void {
    if (this.#isClosed) return;
    if (this.#page.wasNoticed) this.#outcome.wasNoticed = true;
    this.#page.remove();
    this.#isClosed = true;
  }

  #monotonic(): number {
    return Number(process.hrtime.bigint()) / 1e6 + this.#skippedMs;
  }

  #arm(timer: Timer): void {
    clearTimeout(timer.handle);
    const fire = (): void => {
      this.#timers.delete(timer);
      timer.act();
    };
    timer.handle = setTimeout(fire, Math.min(Math.max(0, timer.deadline - this.#monotonic()), MAX_TIMER_MS));
  }

  async #skipLulls(): Promise<void> {
    for (let before: Lull | undefined; ;) {
      await sleep(QUIET_MS);
      if (before) for (let turn = 0; turn < TURNS; turn++) await nextTurn();
      if (this.#isClosed) return;
      try {
        const lull = this.#lull();
        before = before && lull?.mark === before.mark && this.#skip(before) ? undefined : lull;
      } catch (error) {
        // /proc could not be read, most likely because a process has just ended. That is no lull.
        if (errorCode(error) === undefined) throw error;
        before = undefined;
      }
    }
  }

  #lull(): Lull | undefined {
    // Asking the kernel costs far more than seeing that a wait has begun or ended.
    const before = this.#waits;
    this.#waits = this.#page.deadlines()?.join();
    if (this.#work > 0 || this.#waits !== before) return undefined;
    const lull: Lull = { mark: `${this.#timers.size}`, pids: [], at: 0, realDate: 0 };
    for (const { pid } of this.#sandboxes) {
      const sleepers = sleepersIn(pid);
      if (!sleepers) return undefined;
      lull.mark += sleepers.mark;
      lull.pids.push(...sleepers.pids);
    }
    return lull.pids.length > 0 ? { ...lull, at: this.#monotonic(), realDate: Date.now() + 1 } : undefined;
  }

  /** Goes to the first moment at which anything is due. */
  #skip({ pids, at, realDate }: Lull): boolean {
    const stranger = pids.map((pid) => strangerAt(pid, this.#page.path, this.#followers)).find(Boolean);
    const waits = stranger ? undefined : this.#page.deadlines();
    if (!waits) {
      this.#outcome.why = stranger
        ? `The program ${inert(stranger)} keeps time in a way that Firebreak cannot shorten.`
        : 'The agent uses a kind of timer that Firebreak cannot shorten.';
      return false;
    }
    // One has ended since the lull was seen, and its thread is at work.
    if (waits.join() !== this.#waits) return false;
    // A wait that was over before the lull began belongs to a thread that is frozen or dead.
    const deadlines = [...waits.filter((one) => one > at), ...[...this.#timers].map((one) => one.deadline)];
    const ms = Math.ceil(Math.min(...deadlines) - this.#monotonic());
    if (!Number.isFinite(ms) || ms <= 0) return false;
    this.#skippedMs += ms;
    this.#page.skipTo(this.#skippedMs, realDate);
    for (const timer of this.#timers) this.#arm(timer);
    this.#outcome.hasSkipped = true;
    return true;
  }
}
