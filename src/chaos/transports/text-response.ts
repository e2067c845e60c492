import { type Reply, toResponse } from '../../../stubs/stub.ts';

const MAX_HEADS = 256;
/** A fetched response's status and headers cannot be changed, so replies that have the same ones share them. */
const heads = new Map<string, Response>();

/**
 * A response that makes its stream only if one is asked for. Most clients call `json` or `text`, and on
 * Node 20 a `Response` and its stream cost more than all that the engine does with a call.
 */
class TextResponse {
  readonly #reply: Reply;
  readonly #url: string;
  readonly #head: Response;
  #streamed: Response | undefined;
  #isRead = false;

  constructor(reply: Reply, url: string) {
    const key = JSON.stringify([reply.status, reply.headers]);
    if (heads.size >= MAX_HEADS) heads.clear();
    this.#head = heads.get(key) ?? new Response(null, reply);
    heads.set(key, this.#head);
    this.#reply = reply;
    this.#url = url;
  }

  #read(): Promise<string> {
    const { status, text } = this.#reply;
    if (this.#streamed || this.#isRead || status === 204 || status === 304) return this.#whole().text();
    this.#isRead = true;
    return Promise.resolve(text);
  }

  #whole(): Response {
    if (this.#streamed) return this.#streamed;
    this.#streamed = toResponse(this.#reply);
    if (this.#isRead) void this.#streamed.text();
    return this.#streamed;
  }

  static {
    Object.setPrototypeOf(this.prototype, Response.prototype);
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
    for (const name of ['status', 'statusText', 'ok', 'headers', 'type', 'redirected'] as const)
      member(name, (response) => response.#head[name]);
    for (const name of ['body', 'bodyUsed', 'arrayBuffer', 'blob', 'bytes', 'formData', 'clone']) {
      member(name, (response) => {
        const whole = response.#whole();
        const value: unknown = Reflect.get(whole, name);
        return typeof value === 'function' ? value.bind(whole) : value;
      });
    }
  }
}

export function responseOf(reply: Reply, url: string): Response {
  const response = new TextResponse(reply, url);
  // It is one, unless something has since replaced the global class.
  return response instanceof Response ? response : toResponse(reply);
}
