import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Act,
  type CaptureReport,
  isWrite,
  LeaseGrant,
  type LeaseRequest,
  stops,
} from '../policy/halt.ts';
import { RefusedError } from './errors.ts';
import { describeFailure, post, type ServerAddress } from './server.ts';

const RETRY_MS = 250;
const FIRST_ANSWER_MS = 2000;
/** How long a closing guard lets its writes in flight finish. */
const LAST_WRITES_MS = 5000;

export type LeaseSettings = Pick<LeaseRequest, 'agent' | 'replica' | 'mode' | 'whenUnreachable' | 'release'>;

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
  readonly #capture: () => CaptureReport | undefined;
  readonly #inFlight = new Map<AbortController, Act>();
  #grant: LeaseGrant | undefined;
  #expiresAt = 0;
  /** The writes that the last answer aborted. They may still land, so the acknowledgement counts them. */
  #cutOff: AbortController[] = [];
  #promptVersion: string | undefined;
  #poll = new AbortController();
  #isClosing = false;
  #isClosed = false;
  readonly #attemptEnded = new EventTarget();

  constructor(
    server: ServerAddress,
    settings: LeaseSettings,
    warn: (message: string) => void,
    capture: () => CaptureReport | undefined = () => undefined,
  ) {
    this.#capture = capture;
    this.#server = server;
    this.#settings = settings;
    this.#warn = warn;
    this.ready = this.#renew();
    void this.ready.then(() => this.#keepRenewing());
  }

  /** Whether an attempt may start now. */
  allows(act: Act): boolean {
    // The server counts a replica that has left as stopped, whatever its mode, and can tell it of no halt.
    if (this.#isClosing) return false;
    const isFresh =
      performance.now() < this.#expiresAt ||
      (this.#grant !== undefined && this.#settings.whenUnreachable === 'keep-last');
    if (!this.#isHalted(act) && (isFresh || !isWrite(act))) return true;
    if (this.#settings.mode === 'enforce') return false;
    this.#warn('With `lease: enforce`, a call would have been refused.');
    return true;
  }

  /** Aborts `attempt` if a halt that covers it arrives. Call the result when the attempt is over. */
  watch(act: Act, attempt: AbortController): () => void {
    this.#inFlight.set(attempt, act);
    return () => {
      this.#inFlight.delete(attempt);
      if (this.#isClosing) this.#attemptEnded.dispatchEvent(new Event('ended'));
    };
  }

  /** Tells the server at once, since a rollback's proof waits for this. */
  reportPrompt(version: string | undefined): void {
    if (version === this.#promptVersion) return;
    this.#promptVersion = version;
    if (this.#grant) this.#poll.abort();
  }

  /** Refuses every new attempt, gives the writes in flight a moment to end, and aborts what is left. */
  async windDown(): Promise<void> {
    this.#isClosing = true;
    const signal = AbortSignal.timeout(LAST_WRITES_MS);
    while (this.#writes().length > 0 && !signal.aborted)
      await once(this.#attemptEnded, 'ended', { signal }).catch(() => {});
    this.#cutOff = this.#writes();
    for (const attempt of this.#inFlight.keys()) attempt.abort(new RefusedError('halt'));
  }

  /** Says goodbye, with what is still in flight or undelivered. It is the last word that the server takes. */
  async giveBack(): Promise<void> {
    this.#isClosed = true;
    this.#poll.abort();
    // If the server does not hear this, the lease lapses by itself.
    await post(this.#server, 'leases', this.#request(), AbortSignal.timeout(FIRST_ANSWER_MS)).catch(() => {});
  }

  #isHalted(act: Act): boolean {
    return this.#grant?.halts.some((scope) => stops(scope, act)) ?? false;
  }

  #writes(): AbortController[] {
    return [...this.#inFlight].flatMap(([attempt, act]) => (isWrite(act) ? [attempt] : []));
  }

  #request(): LeaseRequest {
    return {
      ...this.#settings,
      epoch: this.#grant?.epoch ?? null,
      writesInFlight: new Set([...this.#writes(), ...this.#cutOff]).size,
      promptVersion: this.#promptVersion,
      capture: this.#capture(),
      leaving: this.#isClosed,
    };
  }

  async #keepRenewing(): Promise<void> {
    while (!this.#isClosed) await this.#renew();
  }

  async #renew(): Promise<void> {
    const poll = (this.#poll = new AbortController());
    const patience = setTimeout(() => poll.abort(TIMED_OUT), this.#grant?.leaseMs ?? FIRST_ANSWER_MS);
    // Timed from the question, not the answer, so the guard's lease ends before the server thinks it does.
    const askedAt = performance.now();
    try {
      const grant = LeaseGrant.parse(await post(this.#server, 'leases', this.#request(), poll.signal));
      if (!this.#isClosed) this.#accept(grant, askedAt);
    } catch (error) {
      if (poll.signal.aborted && poll.signal.reason !== TIMED_OUT) return;
      this.#warn(
        `The lease could not be renewed (${describeFailure(error)}). Check FIREBREAK_URL and FIREBREAK_TOKEN.`,
      );
      await sleep(RETRY_MS);
    } finally {
      clearTimeout(patience);
    }
  }

  #accept(grant: LeaseGrant, askedAt: number): void {
    this.#grant = grant;
    this.#expiresAt = askedAt + grant.leaseMs;
    if (!this.#isClosing) this.#cutOff = [];
    if (this.#settings.mode !== 'enforce') return;
    for (const [attempt, act] of this.#inFlight) {
      if (!this.#isHalted(act)) continue;
      if (isWrite(act)) this.#cutOff.push(attempt);
      attempt.abort(new RefusedError('halt'));
    }
  }
}

const TIMED_OUT = Symbol('timed out');
