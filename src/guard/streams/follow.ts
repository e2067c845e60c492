import { finished, Readable } from 'node:stream';
import { FollowedSync } from './follow-sync.ts';
import type { Follower, StreamEnd } from './follower.ts';
import { isLazyIterator, type Stream } from './kinds.ts';

type Step = IteratorResult<unknown, unknown>;

/** The same stream for the agent, with `follower` told of all that passes. It reads nothing ahead. */
export function follow(stream: Stream, follower: Follower): unknown {
  if (isLazyIterator(stream)) return followSync(stream, follower);
  if (stream instanceof ReadableStream) return followWeb(stream, follower);
  return stream instanceof Readable ? followNode(stream, follower) : followIterable(stream, follower);
}

/** An iterator over another, which ends once, whoever ends it. */
class Followed {
  readonly #source: AsyncIterator<unknown, unknown>;
  readonly #follower: Follower;
  readonly #readers = new Set<(error: unknown) => void>();
  /** Why it failed, until a reader has been told. */
  #untold: { error: unknown } | undefined;
  #isOver = false;

  constructor(source: AsyncIterator<unknown, unknown>, follower: Follower) {
    this.#source = source;
    this.#follower = follower;
    if (follower.signal.aborted) this.#cutOff();
    else follower.signal.addEventListener('abort', () => this.#cutOff());
  }

  next(sent?: unknown): Promise<Step> {
    return this.#advance(() => this.#source.next(sent));
  }

  throw(error: unknown): Promise<Step> {
    return this.#advance(() => this.#source.throw?.(error) ?? Promise.reject(error));
  }

  async return(value?: unknown): Promise<Step> {
    try {
      return (await this.#source.return?.(value)) ?? { done: true, value };
    } finally {
      this.#end({ kind: 'left' });
    }
  }

  fail(error: unknown): void {
    if (this.#isOver) return;
    this.#end({ kind: 'threw', error });
    if (this.#readers.size === 0) this.#untold = { error };
    for (const reject of this.#readers) reject(error);
  }

  async #advance(next: () => Promise<Step>): Promise<Step> {
    const untold = this.#untold;
    this.#untold = undefined;
    if (untold) throw untold.error;
    if (this.#isOver) return { done: true, value: undefined };
    return new Promise((resolve, reject) => {
      this.#readers.add(reject);
      this.#follower.step(next).then(
        (step) => {
          this.#readers.delete(reject);
          if (step.done) this.#end({ kind: 'done', returned: step.value });
          else this.#follower.onValue(step.value);
          resolve(step);
        },
        (error: unknown) => {
          this.fail(error);
          reject(error);
        },
      );
    });
  }

  #cutOff(): void {
    if (this.#isOver) return;
    this.fail(this.#follower.signal.reason);
    // Its reader has been given the reason, which outranks any trouble in cleaning up.
    this.return().catch(() => {});
  }

  #end(end: StreamEnd): void {
    if (this.#isOver) return;
    this.#isOver = true;
    this.#follower.onEnd(end);
  }
}

/** Changed in place, so that it keeps its class and whatever else it has. */
function followIterable(stream: AsyncIterable<unknown>, follower: Follower): unknown {
  const source = stream[Symbol.asyncIterator]();
  const followed = new Followed(methodsOf(source), follower);
  if (Object.is(source, stream)) return override(stream, methodsOf(followed));
  const iterate = (): AsyncIterableIterator<unknown> => ({
    ...methodsOf(followed),
    [Symbol.asyncIterator]: iterate,
  });
  // The streams of OpenAI's and Anthropic's clients call `iterator` when they are split.
  return override(stream, {
    [Symbol.asyncIterator]: iterate,
    ...('iterator' in stream && { iterator: iterate }),
  });
}

/** Changed in place too, unless it is frozen. */
function followSync(iterator: IterableIterator<unknown>, follower: Follower): object {
  const followed = new FollowedSync(iterator, follower);
  const target: object = Object.isExtensible(iterator) ? iterator : Object.create(iterator);
  return override(target, {
    next: followed.next.bind(followed),
    return: followed.return.bind(followed),
    throw: followed.throw.bind(followed),
    [Symbol.iterator]: () => target,
    [Symbol.asyncIterator]: () => followed.waiting(),
  });
}

function followWeb(stream: ReadableStream<unknown>, follower: Follower): ReadableStream<unknown> {
  const reader = stream.getReader();
  const followed = new Followed(
    {
      next: async () => {
        const { done, value } = await reader.read();
        return done ? { done, value: undefined } : { done, value };
      },
      return: async (reason) => ({ done: true, value: await reader.cancel(reason) }),
    },
    follower,
  );
  // An aborted request fails its body whether or not anyone is reading.
  reader.closed.catch((error: unknown) => followed.fail(error));
  return new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await followed.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      async cancel(reason) {
        await followed.return(reason);
      },
    },
    { highWaterMark: 0 },
  );
}

/** A Node stream fills its own buffer, so it has no steps to wrap. */
function followNode(stream: Readable, follower: Follower): Readable {
  const { signal } = follower;
  const cutOff = (): void => void stream.destroy(signal.reason);
  // Unlike `on`, this does not set the stream flowing.
  stream.prependListener('data', (value) => follower.onValue(value));
  finished(stream, { writable: false }, (error) => {
    signal.removeEventListener('abort', cutOff);
    const isLeft = error?.code === 'ERR_STREAM_PREMATURE_CLOSE' || error?.code === 'ABORT_ERR';
    follower.onEnd(error ? (isLeft ? { kind: 'left' } : { kind: 'threw', error }) : { kind: 'done' });
  });
  if (signal.aborted) cutOff();
  else signal.addEventListener('abort', cutOff);
  return stream;
}

function methodsOf(iterator: AsyncIterator<unknown, unknown>): AsyncIterator<unknown, unknown> {
  return {
    next: iterator.next.bind(iterator),
    return: iterator.return?.bind(iterator),
    throw: iterator.throw?.bind(iterator),
  };
}

function override(target: object, methods: object): object {
  for (const key of Reflect.ownKeys(methods))
    Reflect.defineProperty(target, key, {
      value: Reflect.get(methods, key),
      configurable: true,
      writable: true,
    });
  return target;
}
