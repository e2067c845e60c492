import type { TraceEvent } from '../policy/event.ts';
import type { RawAnswer, RawCall } from '../policy/event-builder.ts';
import type { Act } from '../policy/halt.ts';
import type { Adapter } from './adapters/adapter.ts';
import type { CallOptions, ToolContext } from './calls.ts';
import type { Cutoff } from './cutoff.ts';
import type { RecordedDecision } from '../models/wire.ts';
import type { CallEnding } from './trace.ts';

/** One try at a run, a model or a tool. */
export interface Attempt<Result> {
  call: RawCall;
  act: Act;
  /** Does the real thing. Only a replay's live read passes other arguments than the call's own. */
  perform(context: ToolContext, args: unknown, cutoff: Cutoff): Result | Promise<Result>;
  caller?: CallOptions | undefined;
  idempotencyKey?: string | undefined;
  timeoutMs?: number | undefined;
  retry?: number | undefined;
  rebuild?: ((decision: RecordedDecision) => Result) | undefined;
  adapter?: Adapter | undefined;
  /** It makes no guarded call of its own, so no context is kept for it, which would slow every promise down. */
  isLeaf?: boolean;
  /** In a replay, is told the event that it is answered from. */
  onRecorded?: (event: TraceEvent) => void;
}

/** What `perform` returns if it knows best how the call ended, as the gateway does from a status. */
export class Reported {
  readonly ending: CallEnding;
  readonly result: unknown;
  readonly answer: RawAnswer | undefined;

  constructor(ending: CallEnding, result?: unknown, answer?: RawAnswer) {
    this.ending = ending;
    this.result = result;
    this.answer = answer;
  }
}

export function perform<Result>(
  attempt: Attempt<Result>,
  args: unknown,
  cutoff: Cutoff,
): Result | Promise<Result> {
  const context = new Context(cutoff, attempt.idempotencyKey);
  return inTime(attempt.perform(context, args, cutoff), attempt.timeoutMs, cutoff);
}

/**
 * Its `signal` is its own property, so that a tool may spread it. All share one getter: one made for each call would
 * be born in V8's old space, and keep all that the call touched until a full collection.
 */
class Context implements ToolContext {
  static readonly #lazySignal = {
    enumerable: true,
    get(this: Context): AbortSignal {
      return this.#cutoff.signal;
    },
  };

  declare readonly signal: AbortSignal;
  readonly idempotencyKey: string | undefined;
  readonly #cutoff: Cutoff;

  constructor(cutoff: Cutoff, idempotencyKey: string | undefined) {
    this.#cutoff = cutoff;
    this.idempotencyKey = idempotencyKey;
    Object.defineProperty(this, 'signal', Context.#lazySignal);
  }
}

/** Gives up on time, even if the tool ignores its signal. */
export function inTime<Result>(
  running: Result | Promise<Result>,
  timeoutMs: number | undefined,
  cutoff: Cutoff,
): Result | Promise<Result> {
  if (timeoutMs === undefined) return running;
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      const error = new DOMException(`No answer within ${timeoutMs} ms.`, 'TimeoutError');
      reject(error);
      cutoff.abort(error);
    }, timeoutMs);
    void Promise.resolve(running)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

/**
 * Gives a value the type that the agent declared for it. A recording holds what the policy kept of a value,
 * and that this is enough is the policy's claim, which the checker cannot see.
 */
// oxlint-disable-next-line typescript/no-unnecessary-type-parameters
export function asDeclared<T>(value: unknown): T {
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion
  return value as T;
}
