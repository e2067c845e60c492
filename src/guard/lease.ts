import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Refusal } from '../policy/event.ts';
import { type Act, isWrite, LeaseGrant, type LeaseRequest, stops } from '../policy/halt.ts';
import { Cutoff } from './cutoff.ts';
import { RefusedError } from './errors.ts';
import { afterFreeTime } from './free-time.ts';
import { adviceOn, describeFailure, post, reconnecting, type ServerAddress, StatusError } from './server.ts';
import type { ServerClock } from './server-clock.ts';
import { Waiters } from './waiters.ts';

const RETRY_MS = 250;
const FIRST_ANSWER_MS = 2000;
/** How long a closing guard lets its writes in flight finish. */
const LAST_WRITES_MS = 5000;

export type LeaseSettings = Pick<
  LeaseRequest,
  'agent' | 'replica' | 'process' | 'mode' | 'whenUnreachable' | 'release'
>;

/** What the rest of the guard has to say with each request. */
export type LeaseReport = Pick<LeaseRequest, 'promptVersion' | 'promptVersions' | 'capture' | 'unnamedCalls'>;

/**
 * The guard's permission to write. It is renewed by long polling, so a halt arrives at once, and it lapses
 * by this process's own clock, so a partition delays a halt by one lease at most.
 */
export class Lease {
  /** Settles once the first request has been answered or has failed. */
  readonly ready: Promise<void>;
  readonly #server: ServerAddress;
  readonly #settings: LeaseSettings;
  readonly #warn: (message: string) => void;
  readonly #report: () => LeaseReport;
  readonly #clock: ServerClock | undefined;
  readonly #inFlight = new Map<Cutoff, Act>();
  readonly #waiters = new Waiters();
  #phase: 'starting' | 'running' | 'closing' | 'closed' = 'starting';
  #grant: LeaseGrant | undefined;
  #expiresAt = 0;
  #isFailing = false;
  /** The writes that the last answer aborted. They may still land, so the acknowledgement counts them. */
  #cutOff: Cutoff[] = [];
  #poll = new Cutoff();

  constructor(
    server: ServerAddress,
    settings: LeaseSettings,
    warn: (message: string) => void,
    report: () => LeaseReport = () => ({}),
    clock?: ServerClock,
  ) {
    this.#server = server;
    this.#settings = settings;
    this.#warn = warn;
    this.#report = report;
    this.#clock = clock;
    this.ready = this.#renew();
    void this.ready.then(() => this.#keepRenewing());
  }

  get epoch(): number | undefined {
    return this.#grant?.epoch;
  }

  /** The server counts a replica that has left as stopped, whatever its mode, so nothing new may begin. */
  get isLeaving(): boolean {
    return this.#phase === 'closing' || this.#phase === 'closed';
  }

  /** Whether anything would be refused now. */
  get isRestricted(): boolean {
    return !this.#isFresh() || this.#grant?.halts.length !== 0;
  }

  /** Whether it is too early to refuse this act: the first answer is due, or it lacks only a fresh lease. */
  isUndecided(act: Act): boolean {
    if (this.#phase !== 'running') return this.#phase === 'starting';
    return this.#settings.mode === 'enforce' && this.#obstacleTo(act) === 'no-lease';
  }

  /**
   * Calls `proceed` once the act is decided, `limitMs` has passed or a signal has fired. That is in the same turn
   * as the last look at the lease, since another caller may block the thread for longer than a lease lasts.
   */
  async whenDecided<T>(
    act: Act,
    limitMs: number,
    signals: AbortSignal[],
    proceed: () => Promise<T>,
  ): Promise<T> {
    await this.ready;
    return this.#waiters.after(() => !this.isUndecided(act), limitMs, signals, proceed);
  }

  /** Why this act may not go on now, if it may not. */
  refusalOf(act: Act): Refusal | undefined {
    const obstacle = this.#obstacleTo(act);
    if (!obstacle || this.#settings.mode === 'enforce') return obstacle;
    this.#warn(
      obstacle === 'halt'
        ? 'With `lease: enforce`, a call would have been refused.'
        : 'With `lease: enforce`, a write would have waited for a lease.',
    );
    return undefined;
  }

  /** Aborts `attempt` if a halt that covers it arrives. Call the result when the attempt is over. */
  watch(act: Act, attempt: Cutoff): () => void {
    this.#inFlight.set(attempt, act);
    attempt.lookAgain = () => {
      const refusal = this.refusalOf(act);
      if (refusal) attempt.abort(new RefusedError(refusal));
    };
    return () => {
      this.#inFlight.delete(attempt);
      // A map's outgrown tables keep their keys until a full collection, and the listener would keep the whole call.
      attempt.onAbort = undefined;
      if (this.#phase === 'closing') this.#waiters.wake();
    };
  }

  /** Gives the writes in flight a moment to end, and aborts what is left. Halts still arrive meanwhile. */
  async windDown(): Promise<void> {
    if (this.#phase === 'closed') return;
    this.#phase = 'closing';
    this.#waiters.wake();
    const isIdle = (): boolean => this.#writes().length === 0;
    await this.#waiters.after(isIdle, LAST_WRITES_MS, [], async () => {
      this.#cutOff = this.#writes();
      for (const attempt of this.#inFlight.keys()) attempt.abort(new RefusedError('no-lease'));
    });
    // The calls that were just refused or aborted record their ends.
    await nextTurn();
  }

  /** Says goodbye, with what is still in flight or undelivered. It is the last word that the server takes. */
  async giveBack(): Promise<void> {
    this.#phase = 'closed';
    this.#poll.abort();
    // If the server does not hear this, the lease lapses by itself.
    const goodbye = new Cutoff();
    const endPatience = afterFreeTime(FIRST_ANSWER_MS, () => goodbye.abort());
    await reconnecting(() => post(this.#server, 'leases', this.#request(), goodbye)).catch(() => {});
    endPatience();
  }

  #obstacleTo(act: Act): 'halt' | 'no-lease' | undefined {
    if (this.#grant?.halts.some((scope) => stops(scope, act))) return 'halt';
    return isWrite(act) && !this.#isFresh() ? 'no-lease' : undefined;
  }

  #isFresh(): boolean {
    if (this.#settings.whenUnreachable === 'keep-last') return this.#grant !== undefined;
    return performance.now() < this.#expiresAt;
  }

  #writes(): Cutoff[] {
    return [...this.#inFlight].flatMap(([attempt, act]) => (isWrite(act) ? [attempt] : []));
  }

  #request(): LeaseRequest {
    return {
      ...this.#settings,
      ...this.#report(),
      epoch: this.#grant?.epoch ?? null,
      writesInFlight: new Set([...this.#writes(), ...this.#cutOff]).size,
      // A held poll takes a third of a lease, which this one can no longer spare.
      urgent: this.#expiresAt - performance.now() < (this.#grant?.leaseMs ?? 0) / 2,
      leaving: this.#phase === 'closed',
    };
  }

  async #keepRenewing(): Promise<void> {
    while (this.#phase !== 'closed') await this.#renew();
  }

  async #renew(): Promise<void> {
    const poll = (this.#poll = new Cutoff());
    const endPatience = afterFreeTime(this.#grant?.leaseMs ?? FIRST_ANSWER_MS, () => poll.abort());
    // Timed from the question, not the answer, so the guard's lease ends before the server thinks it does.
    const askedAt = performance.now();
    try {
      const grant = LeaseGrant.parse(
        await reconnecting(() => post(this.#server, 'leases', this.#request(), poll, this.#clock)),
      );
      if (this.#phase !== 'closed') this.#accept(grant, askedAt);
    } catch (error) {
      if (this.#phase === 'closed') return;
      // No later answer to this token could bring a halt, or take an event.
      if (error instanceof StatusError && error.status === 401) this.#expiresAt = 0;
      // One silence may be one dead connection's, and the next request takes another.
      if (this.#isFailing || !this.#grant || !poll.reason) {
        this.#warn(`The lease could not be renewed (${describeFailure(error)}). ${adviceOn(error)}`);
      }
      this.#isFailing = true;
      if (!poll.reason) await sleep(RETRY_MS);
    } finally {
      endPatience();
      if (this.#phase === 'starting') this.#phase = 'running';
    }
  }

  #accept(grant: LeaseGrant, askedAt: number): void {
    this.#grant = grant;
    this.#expiresAt = askedAt + grant.leaseMs;
    this.#isFailing = false;
    if (!this.isLeaving) this.#cutOff = [];
    this.#waiters.wake();
    if (this.#settings.mode !== 'enforce') return;
    for (const [attempt, act] of this.#inFlight) {
      if (this.#obstacleTo(act) !== 'halt') continue;
      if (isWrite(act)) this.#cutOff.push(attempt);
      attempt.abort(new RefusedError('halt'));
    }
  }
}
