import { streamKindOf, valuesOf } from './kinds.ts';

/**
 * Gives a guarded tool's result the shape of the tool's own. Callers such as the Vercel AI SDK look at what a call
 * returns before they await it, and would never read a stream that came inside a promise.
 */
export class ToolShape {
  readonly #isGenerator: boolean;
  /** A plain function shows this only when it is called, and its call may be waiting, refused or replayed. */
  #mayStream: boolean;

  constructor(tool: object) {
    // Unlike `util.types`, the tag survives `bind`.
    const tag: unknown = Reflect.get(tool, Symbol.toStringTag);
    this.#isGenerator = tag === 'AsyncGeneratorFunction';
    this.#mayStream = tag !== 'AsyncFunction';
  }

  /** Takes note of what the tool itself has returned. */
  note<Result>(returned: Result): Result {
    this.#mayStream = streamKindOf(returned) !== undefined;
    return returned;
  }

  /** Makes the call: at once or, as a generator would, when it is first read. */
  give(call: () => Promise<unknown>): unknown {
    if (this.#isGenerator) return valuesOf(call);
    const promise = call();
    return this.#mayStream ? iterableToo(promise) : promise;
  }
}

/** A promise that can also be iterated at once, as the stream that it may turn out to hold could be. */
function iterableToo<Result>(promise: Promise<Result>): Promise<Result> {
  const values = valuesOf(() => promise);
  return Object.assign(promise, {
    next: values.next.bind(values),
    return: values.return.bind(values),
    throw: values.throw.bind(values),
    [Symbol.asyncIterator]: () => values,
  });
}
