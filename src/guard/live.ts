import type { AsyncLocalStorage } from 'node:async_hooks';
import type { Refusal } from '../policy/event.ts';
import type { ProjectedCall } from '../policy/event-builder.ts';
import { type Act, isWrite } from '../policy/halt.ts';
import { type Attempt, inTime, perform } from './attempt.ts';
import { RefusedError } from './errors.ts';
import type { Lease } from './lease.ts';
import type { Scope } from './scope.ts';
import { settle, settleError, settleStream, streamIn } from './settle.ts';
import { Span } from './trace.ts';
import { RecentRefusals } from './recent-refusals.ts';

/** Makes attempts for real: each is let through by the lease, performed and recorded. */
export class LiveCaller {
  readonly #scopes: AsyncLocalStorage<Scope>;
  readonly #lease: Lease | undefined;
  readonly #waitMs: number;
  readonly #warn: (message: string) => void;
  readonly #refusals = new RecentRefusals();

  constructor(
    scopes: AsyncLocalStorage<Scope>,
    lease: Lease | undefined,
    waitMs: number,
    warn: (message: string) => void,
  ) {
    this.#scopes = scopes;
    this.#lease = lease;
    this.#waitMs = waitMs;
    this.#warn = warn;
  }

  attempt<Result>(scope: Scope, attempt: Attempt<Result>): Promise<Result> {
    const { trace, parent } = scope;
    const call = trace.builder.begin(attempt.call, trace.job);
    if (!this.#lease?.isUndecided(attempt.act)) return this.#decide(scope, attempt, call);
    // It takes its place in the trace now, since that is where a replay will make it.
    const span = new Span(trace, parent, call, attempt.retry);
    return this.#lease.whenDecided(attempt.act, this.#waitMs, signalsOf(scope, attempt), () => {
      span.restart();
      return this.#decide(scope, attempt, call, span);
    });
  }

  #decide<Result>(
    scope: Scope,
    attempt: Attempt<Result>,
    call: ProjectedCall,
    waited?: Span,
  ): Promise<Result> {
    const { trace, parent } = scope;
    const refusal = this.#lease?.isLeaving ? 'no-lease' : this.#lease?.refusalOf(attempt.act);
    if (refusal && parent && !waited && this.#refusals.isOneTooMany(trace, call, refusal))
      return Promise.reject(new RefusedError(refusal));
    const span = waited ?? new Span(trace, parent, call, attempt.retry);
    return refusal ? this.#refuse(scope, span, refusal) : this.#perform(scope, attempt, span);
  }

  #refuse({ trace }: Scope, span: Span, refusal: Refusal): Promise<never> {
    this.#refusals.note(trace, span.call, refusal, this.#lease?.epoch);
    span.end({ code: 'denied', refused: refusal });
    return Promise.reject(new RefusedError(refusal));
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
    const controller = new AbortController();
    const unwatch = this.#lease?.watch(act, controller);
    const inside = { trace, parent: span, workId, signal, controller, player: undefined };
    let result: Result;
    try {
      result = await (attempt.isLeaf
        ? perform(attempt, call.args, controller)
        : this.#scopes.run(inside, perform, attempt, call.args, controller));
    } catch (error) {
      unwatch?.();
      settleError(span, act, error, controller);
      throw error;
    } finally {
      if (act.kind === 'run') this.#refusals.endRun(trace);
    }
    const kind = streamIn(attempt, result);
    if (kind) {
      const step = <T>(next: () => Promise<T>): Promise<T> => this.#step(inside, attempt, controller, next);
      const stepNow = <T>(next: () => T): T => this.#stepNow(inside, act, controller, next);
      return settleStream(span, attempt, result, kind, {
        signal: controller.signal,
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
  #step<T>(
    inside: Scope,
    attempt: Attempt<unknown>,
    controller: AbortController,
    next: () => Promise<T>,
  ): Promise<T> {
    const { act, timeoutMs } = attempt;
    const proceed = async (): Promise<T> => {
      this.#throwIfRefused(act, controller);
      return inTime(this.#scopes.run(inside, next), timeoutMs, controller);
    };
    return this.#lease?.isUndecided(act)
      ? this.#lease.whenDecided(act, this.#waitMs, signalsOf(inside, attempt), proceed)
      : proceed();
  }

  /** A synchronous reader cannot wait for a lease, and a thread that it keeps busy cannot hear of a halt. */
  #stepNow<T>(inside: Scope, act: Act, controller: AbortController, next: () => T): T {
    if (this.#lease?.isUndecided(act))
      this.#warn(
        'The lease lapsed while a generator that writes was being read. Read it with `for await`, which can wait for a lease.',
      );
    this.#throwIfRefused(act, controller);
    return this.#scopes.run(inside, next);
  }

  #throwIfRefused(act: Act, controller: AbortController): void {
    const refusal = this.#lease?.refusalOf(act);
    if (refusal) controller.abort(new RefusedError(refusal));
    controller.signal.throwIfAborted();
  }
}

/** Whose giving up ends a wait for a lease: the caller's, the run's, and that of the call which this one is inside. */
function signalsOf({ signal, controller }: Scope, { caller }: Attempt<unknown>): AbortSignal[] {
  return [caller?.signal, caller?.abortSignal, signal, controller?.signal].filter(
    (candidate) => candidate instanceof AbortSignal,
  );
}
