import { type Reply, toResponse } from '../../../stubs/stub.ts';

type Chunks = AsyncIterableIterator<unknown>;

interface Real {
  response: Response;
  /** The stream that it began with. It takes another when it is cloned. */
  stream: ReadableStream;
}

/**
 * A reply's body, which makes a real `Response` and its stream only when it must. Most clients either read a body
 * whole or drop it unread. That one use is noted, and done to the real body if anything asks for more.
 */
export class LazyBody {
  readonly #reply: Reply;
  #made: Real | undefined;
  #noted: ((real: Real) => unknown) | undefined;
  #standIn: ReadableStream | undefined;

  constructor(reply: Reply) {
    this.#reply = reply;
  }

  get response(): Response {
    return this.#real.response;
  }

  text(): Promise<string> {
    const { status, text } = this.#reply;
    if (!this.#isUntouched || status === 204 || status === 304) return this.response.text();
    this.#noted = ({ response }) => response.text();
    return Promise.resolve(text);
  }

  /** Clients ask for an error's stream to cancel it before they retry, and for any other to read it. */
  get stream(): ReadableStream | null {
    const isCloned = this.#made && this.#made.response.body !== this.#made.stream;
    if (this.#reply.status < 400 || isCloned) return this.response.body;
    return (this.#standIn ??= new Proxy<ReadableStream>(Object.create(ReadableStream.prototype), {
      get: (_target, key) => this.#memberOfStream(key),
      set: (_target, key, value) => Reflect.set(this.#real.stream, key, value),
      has: (_target, key) => key in this.#real.stream,
    }));
  }

  get #isUntouched(): boolean {
    return !this.#made && !this.#noted;
  }

  get #real(): Real {
    if (this.#made) return this.#made;
    const response = toResponse(this.#reply);
    this.#made = { response, stream: response.body ?? new ReadableStream() };
    this.#noted?.(this.#made);
    return this.#made;
  }

  #memberOfStream(key: PropertyKey): unknown {
    if (this.#isUntouched && key === 'cancel') return (reason: unknown) => this.#cancel(reason);
    if (this.#isUntouched && key === Symbol.asyncIterator) return (options?: object) => this.#chunks(options);
    return Reflect.get(this.#real.stream, key);
  }

  async #cancel(reason: unknown): Promise<void> {
    if (this.#isUntouched) this.#noted = ({ stream }) => stream.cancel(reason);
    else await this.#real.stream.cancel(reason);
  }

  /** Leaving a loop over a stream is the other way to cancel it. */
  #chunks(options: object | undefined): Chunks {
    if (options || !this.#isUntouched) return this.#real.stream.values(options);
    let opened: Chunks | undefined;
    const open = ({ stream }: Real): Chunks => (opened ??= stream.values());
    this.#noted = open;
    const chunks: Chunks = {
      [Symbol.asyncIterator]: () => chunks,
      next: () => open(this.#real).next(),
      return: async (value: unknown) => {
        if (this.#made) await open(this.#made).return?.();
        else this.#noted = (real) => open(real).return?.();
        return { done: true, value };
      },
    };
    return chunks;
  }
}
