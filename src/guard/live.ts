import type { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Earlier, Refusal } from '../policy/event.ts';
import type { ProjectedCall } from '../policy/event-builder.ts';
import { type Act, isWrite } from '../policy/halt.ts';
import { type Attempt, inTime, perform } from './attempt.ts';
import type { Claimant } from './claims/claimant.ts';
import type { Terms, Unclaimable } from './claims/terms.ts';
import type { Ticket } from './claims/ticket.ts';
import { Cutoff } from './cutoff.ts';
import { RefusedError } from './errors.ts';
import type { Lease } from './lease.ts';
import { LongTurns } from './long-turns.ts';
import type { Scope } from './scope.ts';
import { settle, settleError, settleStream, streamIn } from './settle.ts';
import { Span } from './trace.ts';
import { RecentRefusals } from './recent-refusals.ts';

/** Makes attempts for real: each is let through by the lease and by its claim, performed and recorded. */
export class LiveCaller {
  readonly #scopes: AsyncLocalStorage<Scope>;
  readonly #lease: Lease | undefined;
  readonly #claimant: Claimant;
  readonly #waitMs: number;
  readonly #warn: (message: string) => void;
  readonly #refusals = new RecentRefusals();
  readonly #turns = new LongTurns();

  constructor(
    scopes: AsyncLocalStorage<Scope>,
    lease: Lease | undefined,
    claimant: Claimant,
    waitMs: number,
    warn: (message: string) => void,
  ) {
    this.#scopes = scopes;
    this.#lease = lease;
    this.#claimant = claimant;
    this.#waitMs = waitMs;
    this.#warn = warn;
  }

  attempt<Result>(scope: Scope, attempt: Attempt<Result>): Promise<Result> {
    const { trace, parent } = scope;
    const call = trace.builder.begin(attempt.call, trace.job);
    const terms = this.#claimant.termsOf(call, attempt, scope.workId);
    const lease = this.#lease;
    const mustYield =
      lease && isWrite(attempt.act) && this.#turns.isTooLong() && !lease.refusalOf(attempt.act);
    if (!lease || !(mustYield || lease.isUndecided(attempt.act)))
      return this.#decide(scope, attempt, call, terms);
    // It takes its place in the trace now, since that is where a replay will make it.
    const span = new Span(trace, parent, call, attempt.retry);
    const decide = (): Promise<Result> =>
      lease.whenDecided(attempt.act, this.#waitMs, signalsOf(scope, attempt), () => {
        span.restart();
        return this.#decide(scope, attempt, call, terms, span);
      });
    return mustYield ? nextTurn().then(decide) : decide();
  }

  #decide<Result>(
    scope: Scope,
    attempt: Attempt<Result>,
    call: ProjectedCall,
    terms: Terms | Unclaimable | undefined,
    waited?: Span,
  ): Promise<Result> {
    const { trace, parent } = scope;
    const refusal = this.#refusalOf(attempt.act) ?? (typeof terms === 'string' ? terms : undefined);
    if (refusal && parent && !waited && this.#refusals.isOneTooMany(trace, call, refusal))
      return Promise.reject(new RefusedError(refusal));
    const span = waited ?? new Span(trace, parent, call, attempt.retry);
    if (refusal) return this.#refuse(scope, span, refusal);
    return typeof terms === 'object'
      ? this.#claimAndPerform(scope, attempt, span, this.#claimant.ticketFor(span.ids, terms))
      : this.#perform(scope, attempt, span);
  }

  #refusalOf(act: Act): Refusal | undefined {
    return this.#lease?.isLeaving ? 'no-lease' : this.#lease?.refusalOf(act);
  }

  #refuse({ trace }: Scope, span: Span, refusal: Refusal, earlier?: Earlier): Promise<never> {
    this.#refusals.note(trace, span.call, refusal, this.#lease?.epoch);
    span.end({ code: 'denied', refused: refusal, earlier });
    return Promise.reject(new RefusedError(refusal, earlier));
  }

  /** The lease is looked at again after the claim, since a halt may have come while that was on its way. */
  async #claimAndPerform<Result>(
    scope: Scope,
    attempt: Attempt<Result>,
    span: Span,
    ticket: Ticket,
  ): Promise<Result> {
    const { act } = attempt;
    const signals = signalsOf(scope, attempt);
    const { refusal, earlier } = await ticket.claim(signals);
    if (refusal) return this.#refuse(scope, span, refusal, earlier);
    const proceed = async (): Promise<Result> => {
      span.restart();
      span.onEnd = (ending) => ticket.end(ending);
      const stopped = this.#refusalOf(act);
      try {
        return await (stopped ? this.#refuse(scope, span, stopped) : this.#perform(scope, attempt, span));
      } finally {
        await ticket.released;
      }
    };
    if (!this.#lease?.isUndecided(act)) return proceed();
    // With its lease lapsed, this replica may have been taken for dead and its claim let go. So it asks again.
    return this.#lease.whenDecided(act, this.#waitMs, signals, () =>
      this.#refusalOf(act) ? proceed() : this.#claimAndPerform(scope, attempt, span, ticket),
    );
  }

  async #perform<Result>(scope: Scope, attempt: Attempt<Result>, span: Span): Promise<Result> {
    const { trace, workId, signal } = scope;
    const { call, act } = attempt;
    if (act.kind === 'run') {
      if (this.#lease?.isRestricted) this.#refusals.beginRun(trace, span.call);
      span.announce();
    } else if (isWrite(act)) {
      trace.release();
      span.announce();
    }
    const cutoff = new Cutoff();
    const unwatch = this.#lease?.watch(act, cutoff);
    const inside = { trace, parent: span, workId, signal, cutoff, player: undefined };
    let result: Result;
    try {
      result = await (attempt.isLeaf
        ? perform(attempt, call.args, cutoff)
        : this.#scopes.run(inside, perform, attempt, call.args, cutoff));
    } catch (error) {
      unwatch?.();
      settleError(span, act, error, cutoff);
      throw error;
    } finally {
      if (act.kind === 'run') this.#refusals.endRun(trace);
    }
    const kind = streamIn(attempt, result);
    if (kind) {
      const step = <T>(next: () => Promise<T>): Promise<T> => this.#step(inside, attempt, cutoff, next);
      const stepNow = <T>(next: () => T): T => this.#stepNow(inside, act, cutoff, next);
      return settleStream(span, attempt, result, kind, {
        signal: cutoff.signal,
        step,
        stepNow,
        onEnd: unwatch,
      });
    }
    unwatch?.();
    settle(span, attempt, result);
    return result;
  }

  /** A generator works when it is read, which may be long after it was called, so each step needs the lease anew. */
  #step<T>(inside: Scope, attempt: Attempt<unknown>, cutoff: Cutoff, next: () => Promise<T>): Promise<T> {
    const { act, timeoutMs } = attempt;
    const proceed = async (): Promise<T> => {
      throwIfCutOff(cutoff);
      return inTime(this.#scopes.run(inside, next), timeoutMs, cutoff);
    };
    return this.#lease?.isUndecided(act)
      ? this.#lease.whenDecided(act, this.#waitMs, signalsOf(inside, attempt), proceed)
      : proceed();
  }

  /** A synchronous reader cannot wait for a lease, and a thread that it keeps busy cannot hear of a halt. */
  #stepNow<T>(inside: Scope, act: Act, cutoff: Cutoff, next: () => T): T {
    if (this.#lease?.isUndecided(act))
      this.#warn(
        'The lease lapsed while a generator that writes was being read. Read it with `for await`, which can wait for a lease.',
      );
    throwIfCutOff(cutoff);
    return this.#scopes.run(inside, next);
  }
}

function throwIfCutOff(cutoff: Cutoff): void {
  cutoff.lookAgain?.();
  if (cutoff.reason) throw cutoff.reason;
}

/** Whose giving up ends a wait for a lease: the caller's, the run's, and that of the call which this one is inside. */
function signalsOf({ signal, cutoff }: Scope, { caller }: Attempt<unknown>): AbortSignal[] {
  return [caller?.signal, caller?.abortSignal, signal, cutoff?.signal].filter(
    (candidate) => candidate instanceof AbortSignal,
  );
}
