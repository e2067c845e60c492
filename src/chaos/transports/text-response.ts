import { type Reply, toResponse } from '../../../stubs/stub.ts';

/**
 * A response that makes its stream only if one is asked for. Most clients call `json` or `text`, and on
 * Node 20 a stream costs more than all that the engine does with a call.
 */
export class TextResponse extends Response {
  readonly #reply: Reply;
  readonly #url: string;
  #streamed: Response | undefined;
  #isRead = false;

  constructor(reply: Reply, url: string) {
    super(null, reply);
    this.#reply = reply;
    this.#url = url;
  }

  #read(): Promise<string> {
    if (this.#streamed || this.#isRead || this.status === 204 || this.status === 304)
      return this.#whole().text();
    this.#isRead = true;
    return Promise.resolve(this.#reply.text);
  }

  #whole(): Response {
    if (this.#streamed) return this.#streamed;
    this.#streamed = toResponse(this.#reply);
    if (this.#isRead) void this.#streamed.text();
    return this.#streamed;
  }

  static {
    const member = (name: string, get: (response: TextResponse) => unknown): unknown =>
      Object.defineProperty(this.prototype, name, {
        configurable: true,
        get(this: TextResponse) {
          return get(this);
        },
        // Instrumentation replaces a response's methods.
        set(this: TextResponse, value: unknown) {
          Object.defineProperty(this, name, { value, configurable: true, writable: true });
        },
      });
    member('url', (response) => response.#url);
    member('text', (response) => () => response.#read());
    member('json', (response) => () => response.#read().then(JSON.parse));
    for (const name of ['body', 'bodyUsed', 'arrayBuffer', 'blob', 'bytes', 'formData', 'clone']) {
      member(name, (response) => {
        const whole = response.#whole();
        const value: unknown = Reflect.get(whole, name);
        return typeof value === 'function' ? value.bind(whole) : value;
      });
    }
  }
}
