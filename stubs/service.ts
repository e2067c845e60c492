import { match, type MatchFunction } from 'path-to-regexp';
import qs from 'qs';
import { InputError } from '../src/errors.ts';
import { canonical } from '../src/policy/digest.ts';
import { jsonOrText } from '../src/policy/json.ts';
import type { Effect } from '../src/policy/policy.ts';
import { scalarText, valueAt } from '../src/policy/projection.ts';
import type { Ledger } from './ledger.ts';
import { type Call, json, type Reply, type Route, type Stub, type StubRequest } from './stub.ts';

/** A request that a route has claimed, and that has had no effect yet. */
export interface Matched {
  route: string;
  effect: Effect;
  identity: string | undefined;
  idempotencyKey: string | undefined;
  /** Does what the service would do. */
  handle(): Handled;
}

export interface Handled {
  reply: Reply;
  handling: 'read' | 'committed' | 'deduplicated' | 'rejected';
}

interface CompiledRoute {
  key: string;
  method: string;
  matches: MatchFunction<Record<string, string>>;
  route: Route;
}

/** A running stub: it routes requests, honours idempotency keys and writes the ledger. */
export class Service {
  readonly #name: string;
  readonly #idempotency: NonNullable<Stub['idempotency']>;
  readonly #ledger: Ledger;
  readonly #routes: CompiledRoute[];
  readonly #replies = new Map<string, { request: string; reply: Reply }>();

  constructor(name: string, stub: Stub, ledger: Ledger) {
    this.#name = name;
    this.#idempotency = stub.idempotency ?? 'none';
    this.#ledger = ledger;
    this.#routes = Object.entries(stub.routes).map(([key, route]) => {
      const [method = '', path = ''] = key.split(' ');
      return { key, method, matches: match(path), route };
    });
  }

  match(request: StubRequest): Matched | undefined {
    const { pathname: path, search } = new URL(`http://stub${request.target}`);
    for (const { key, method, matches, route } of this.#routes) {
      const found = method === request.method && matches(path);
      if (!found) continue;
      const { headers, text } = request;
      const isForm = headers['content-type']?.includes('x-www-form-urlencoded') && !/^\s*[{[]/.test(text);
      const body = isForm ? qs.parse(text) : jsonOrText(text);
      const call = { path, params: { ...found.params }, query: qs.parse(search.slice(1)), headers, body };
      const effect = effectOf(key, route);
      const identity = effect === 'write' ? this.#identityOf(key, route, call) : undefined;
      const respond = (): Reply => route.respond(call, { service: this.#name, ledger: this.#ledger });
      return {
        route: key,
        effect,
        identity,
        idempotencyKey: headers['idempotency-key'],
        handle: () =>
          identity === undefined
            ? { reply: respond(), handling: 'read' }
            : this.#write(key, identity, call, respond),
      };
    }
    return undefined;
  }

  #write(route: string, identity: string, call: Call, respond: () => Reply): Handled {
    const key = this.#idempotency === 'none' ? undefined : call.headers['idempotency-key'];
    const request = canonical([route, call.path, call.body]);
    const earlier = key === undefined ? undefined : this.#replies.get(key);
    if (earlier?.request === request) return { reply: earlier.reply, handling: 'deduplicated' };
    if (earlier) {
      const error = {
        type: 'idempotency_error',
        message: 'This Idempotency-Key was used for another request.',
      };
      return { reply: json({ error }, this.#idempotency === 'stripe' ? 400 : 422), handling: 'rejected' };
    }
    const reply = respond();
    if (reply.status >= 400) return { reply, handling: 'rejected' };
    this.#ledger.push({ service: this.#name, route, identity, body: call.body });
    if (key !== undefined) this.#replies.set(key, { request, reply });
    return { reply, handling: 'committed' };
  }

  #identityOf(key: string, { identity }: Route, call: Call): string {
    if (!identity) return `${call.path} ${canonical(call.body)}`;
    const parts = identity.map((field) => {
      const value = valueAt(call, field);
      if (value !== undefined) return `${field.split('.').at(-1)} ${scalarText(value) ?? canonical(value)}`;
      throw new InputError(
        `The identity of ${this.#name} ${key} names ${field}, which the agent's request lacks. Name a field that it sends.`,
      );
    });
    return parts.join(', ');
  }
}

export function effectOf(key: string, route: Pick<Route, 'effect'>): Effect {
  return route.effect ?? (/^(GET|HEAD) /.test(key) ? 'read' : 'write');
}
