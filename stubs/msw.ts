import { getResponse, http, type HttpHandler } from 'msw';
import { InputError } from '../src/errors.ts';
import { suggest } from '../src/names.ts';
import type { Ledger } from './ledger.ts';
import { Service } from './service.ts';
import { type AnyStub, fromRequest, type Reply, type StubRequest, toResponse } from './stub.ts';

/** A stub as an MSW handler for everything under `origin`, for use in your own `setupServer`. */
export function toHandler(origin: string, stub: AnyStub, ledger: Ledger = []): HttpHandler {
  const service = new Service(new URL(origin).hostname, stub, ledger);
  return http.all(`${origin}/*`, async ({ request }) => {
    const matched = service.match(await fromRequest(request.clone()));
    return matched && toResponse((await matched.begin()()).reply);
  });
}

export interface HandlerOptions extends Pick<AnyStub, 'idempotency'> {
  /** Routes that write, each with its identity, as in `{ 'POST /refunds': ['body.order_id'] }`. */
  writes?: Record<string, string[]>;
  /** Routes that only read, although their method is not GET or HEAD. */
  reads?: string[];
}

/** Your own MSW handlers as a service at `origin`. Handlers for other origins are left out. */
export function fromHandlers(
  origin: string,
  handlers: readonly HttpHandler[],
  { writes = {}, reads = [], idempotency }: HandlerOptions = {},
): AnyStub & { origin: string } {
  const keys = handlers.flatMap((handler) => routeKeys(origin, handler));
  const unknown = [...Object.keys(writes), ...reads].find((key) => !keys.includes(key));
  if (unknown !== undefined) {
    throw new InputError(`No handler for ${origin} has the route "${unknown}". ${suggest(unknown, keys)}`);
  }
  const routes: AnyStub['routes'] = {};
  for (const key of keys) {
    const identity = writes[key];
    routes[key] = {
      effect: identity ? 'write' : reads.includes(key) ? 'read' : undefined,
      identity: identity?.length ? identity : undefined,
      respond: (_call, { request }) => answer(handlers, origin, request, key),
    };
  }
  return { origin, idempotency, routes };
}

function routeKeys(origin: string, { info: { method, path } }: HttpHandler): string[] {
  if (typeof path !== 'string') {
    throw new InputError(
      'A handler matches by a pattern or a function, so its calls have no name. Give it a path.',
    );
  }
  const prefix = [origin, '*', ''].find((start) => path.startsWith(`${start}/`));
  if (prefix === undefined) return [];
  const route = path.slice(prefix.length).replace(/\?.*/, '').replaceAll('*', '*rest');
  const methods = typeof method === 'string' ? [method] : ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'];
  return methods.map((name) => `${name} ${route}`);
}

async function answer(
  handlers: readonly HttpHandler[],
  origin: string,
  { method, target, headers, text }: StubRequest,
  key: string,
): Promise<Reply> {
  const request = new Request(origin + target, { method, body: text || null });
  for (const [name, value = ''] of Object.entries(headers)) request.headers.set(name, value);
  const response = await getResponse([...handlers], request, { baseUrl: origin });
  if (!response || response.type === 'error' || response.headers.has('x-msw-intention')) {
    throw new InputError(
      `The MSW handler for ${key} gave no reply. Return one, and leave failures to the search.`,
    );
  }
  return {
    status: response.status,
    headers: Object.fromEntries(response.headers),
    text: await response.text(),
  };
}
