import type { Follower, StreamEnd } from './follower.ts';

type Step = IteratorResult<unknown, unknown>;

/** A synchronous iterator over another, which ends once, whoever ends it. */
export class FollowedSync {
  readonly #source: Iterator<unknown, unknown, unknown>;
  readonly #follower: Follower;
  /** Why it was cut off, until a reader has been told. */
  #untold: { error: unknown } | undefined;
  #isOver = false;

  constructor(source: Iterator<unknown, unknown, unknown>, follower: Follower) {
    // Bound now, since the source's own methods are about to be replaced by these.
    this.#source = {
      next: source.next.bind(source),
      return: source.return?.bind(source),
      throw: source.throw?.bind(source),
    };
    this.#follower = follower;
    if (follower.signal.aborted) this.#cutOff();
    else follower.signal.addEventListener('abort', () => this.#cutOff());
  }

  next(sent?: unknown): Step {
    return this.#advance(() => this.#source.next(sent));
  }

  throw(error: unknown): Step {
    return this.#advance(() => {
      if (!this.#source.throw) throw error;
      return this.#source.throw(error);
    });
  }

  return(value?: unknown): Step {
    try {
      return this.#source.return?.(value) ?? { done: true, value };
    } finally {
      this.#end({ kind: 'left' });
    }
  }

  /** Its values for `for await`, which unlike `next` can wait until a step is allowed. */
  async *waiting(): AsyncGenerator<unknown, unknown, unknown> {
    let sent: unknown;
    const next = async (): Promise<Step> => this.next(sent);
    try {
      for (;;) {
        const { done, value } = await (this.#isOver ? next() : this.#follower.step(next));
        if (done) return value;
        sent = yield value;
      }
    } finally {
      if (!this.#isOver) this.return();
    }
  }

  #advance(next: () => Step): Step {
    const untold = this.#untold;
    this.#untold = undefined;
    if (untold) throw untold.error;
    if (this.#isOver) return { done: true, value: undefined };
    try {
      const step = this.#follower.stepNow(next);
      if (step.done) this.#end({ kind: 'done', returned: step.value });
      else this.#follower.onValue(step.value);
      return step;
    } catch (error) {
      this.#untold = undefined;
      this.#end({ kind: 'threw', error });
      throw error;
    }
  }

  #cutOff(): void {
    if (this.#isOver) return;
    const error: unknown = this.#follower.signal.reason;
    this.#untold = { error };
    this.#end({ kind: 'threw', error });
    try {
      this.return();
    } catch {
      // Its reader will be given the reason, which outranks any trouble in cleaning up.
    }
  }

  #end(end: StreamEnd): void {
    if (this.#isOver) return;
    this.#isOver = true;
    this.#follower.onEnd(end);
  }
}
