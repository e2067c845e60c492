import type { AsyncLocalStorage } from 'node:async_hooks';
import type { Refusal } from '../policy/event.ts';
import type { ProjectedCall } from '../policy/event-builder.ts';
import { isWrite } from '../policy/halt.ts';
import { type Attempt, perform } from './attempt.ts';
import { codeOfError, RefusedError } from './errors.ts';
import type { Lease } from './lease.ts';
import type { Scope } from './scope.ts';
import { settle } from './settle.ts';
import { Span } from './trace.ts';
import { TurnedAway } from './turned-away.ts';

/** Makes attempts for real: each is let through by the lease, performed and recorded. */
export class Live {
  readonly #scopes: AsyncLocalStorage<Scope>;
  readonly #lease: Lease | undefined;
  readonly #waitMs: number;
  readonly #turnedAway = new TurnedAway();

  constructor(scopes: AsyncLocalStorage<Scope>, lease: Lease | undefined, waitMs: number) {
    this.#scopes = scopes;
    this.#lease = lease;
    this.#waitMs = waitMs;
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
    if (refusal && parent && !waited && this.#turnedAway.isOneTooMany(trace, call, refusal))
      return Promise.reject(new RefusedError(refusal));
    const span = waited ?? new Span(trace, parent, call, attempt.retry);
    return refusal ? this.#refuse(scope, span, refusal) : this.#perform(scope, attempt, span);
  }

  #refuse({ trace }: Scope, span: Span, refusal: Refusal): Promise<never> {
    this.#turnedAway.note(trace, span.call, refusal, this.#lease?.epoch);
    span.end({ code: 'denied', refused: refusal });
    return Promise.reject(new RefusedError(refusal));
  }

  async #perform<Result>(scope: Scope, attempt: Attempt<Result>, span: Span): Promise<Result> {
    const { trace, workId, signal } = scope;
    const { call, act } = attempt;
    if (act.kind === 'run') {
      if (this.#lease?.isRestricted) this.#turnedAway.beginRun(trace, span.call);
      span.announce();
    } else if (isWrite(act)) {
      trace.release();
      span.announce();
    }
    const controller = new AbortController();
    const unwatch = this.#lease?.watch(act, controller);
    let result: Result;
    try {
      const inside = { trace, parent: span, workId, signal, controller, player: undefined };
      result = await this.#scopes.run(inside, perform, attempt, call.args, controller);
    } catch (error) {
      // A tool that was cut off may still have taken effect, which is what `timeout` means.
      const isCutOff = act.kind === 'tool' && controller.signal.aborted;
      span.end({ code: isCutOff ? 'timeout' : codeOfError(error, act) });
      throw error;
    } finally {
      unwatch?.();
      if (act.kind === 'run') this.#turnedAway.endRun(trace);
    }
    settle(span, attempt, result);
    return result;
  }
}

/** Whose giving up ends a wait for a lease: the caller's, the run's, and that of the call which this one is inside. */
function signalsOf({ signal, controller }: Scope, { caller }: Attempt<unknown>): AbortSignal[] {
  return [caller?.signal, caller?.abortSignal, signal, controller?.signal].filter(
    (candidate) => candidate instanceof AbortSignal,
  );
}
