import { copierOf } from '../../../stubs/json-copies.ts';
import { memoized } from '../../../stubs/memoized.ts';
import { type Reply, toResponse } from '../../../stubs/stub.ts';
import { LazyBody } from './lazy-body.ts';

/** A fetched response's status and headers cannot be changed, so replies that have the same ones share them. */
const headOfText = memoized((init) => new Response(null, JSON.parse(init)));
/** By status, for the usual reply, whose one header is its content type. */
const headsOfType = memoized(() => new Map<number, Response>());

function headOf({ status, headers }: Reply): Response {
  const type = headers['content-type'];
  const heads = type !== undefined && Object.keys(headers).length === 1 ? headsOfType(type) : undefined;
  const head = heads?.get(status) ?? headOfText(JSON.stringify({ status, headers }));
  heads?.set(status, head);
  return head;
}

/** A longer text seldom comes again, and may nest too deeply to copy. */
const MAX_KEPT_CHARS = 2000;
const copierFor = memoized((text) => copierOf(JSON.parse(text)));
const parseJson = (text: string): unknown =>
  text.length > MAX_KEPT_CHARS ? JSON.parse(text) : copierFor(text)();

/**
 * A response that makes its stream only if one is asked for. Most clients call `json` or `text`, and on
 * Node 20 a `Response` and its stream cost more than all that the engine does with a call.
 */
class TextResponse {
  readonly #reply: Reply;
  readonly #url: string;
  readonly #body: LazyBody;
  #knownHead: Response | undefined;

  constructor(reply: Reply, url: string) {
    this.#reply = reply;
    this.#url = url;
    this.#body = new LazyBody(reply);
  }

  get #head(): Response {
    return (this.#knownHead ??= headOf(this.#reply));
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
    member('status', (response) => response.#reply.status);
    member('ok', (response) => response.#reply.status < 300);
    member('text', (response) => () => response.#body.text());
    member('json', (response) => () => response.#body.text().then(parseJson));
    member('body', (response) => response.#body.stream);
    for (const name of ['statusText', 'headers', 'type', 'redirected'] as const)
      member(name, (response) => response.#head[name]);
    for (const name of ['bodyUsed', 'arrayBuffer', 'blob', 'bytes', 'formData', 'clone']) {
      member(name, (response) => {
        const whole = response.#body.response;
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
