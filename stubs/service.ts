import { unescape } from 'node:querystring';
import { match, type MatchFunction } from 'path-to-regexp';
import qs from 'qs';
import { InputError } from '../src/errors.ts';
import { jsonOrText, scalarText, valueAt } from '../src/data.ts';
import { canonical, digest } from '../src/digest.ts';
import type { Effect } from '../src/policy/policy.ts';
import { type Handled, IdempotencyKeys } from './idempotency.ts';
import type { Ledger } from './ledger.ts';
import type { AnyStub, Call, Reply, Route, StubRequest } from './stub.ts';

type Finish = () => Handled | Promise<Handled>;

/** A request that a route has claimed, and that has had no effect yet. */
export interface Matched {
  route: string;
  effect: Effect;
  identity: string | undefined;
  idempotencyKey: string | undefined;
  choices: string[];
  /** Takes the idempotency key, which then gives 409. The result does the rest of what the service would do. */
  begin(choice?: string): Finish;
}

/** A running stub: it routes requests, honours idempotency keys and writes the ledger. */
export class Service {
  readonly #name: string;
  readonly #routes: AnyStub['routes'];
  readonly #ledger: Ledger;
  readonly #keys: IdempotencyKeys | undefined;
  #serial = 0;

  constructor(name: string, { routes, idempotency = 'none' }: AnyStub, ledger: Ledger) {
    this.#name = name;
    this.#routes = routes;
    this.#ledger = ledger;
    this.#keys = idempotency === 'none' ? undefined : new IdempotencyKeys(idempotency);
  }

  match(request: StubRequest): Matched | undefined {
    const [path = '', search = ''] = request.target.split(/\?(.*)/s);
    for (const [key, route] of Object.entries(this.#routes)) {
      const found = key.startsWith(`${request.method} `) && matcherOf(key)(path);
      if (!found) continue;
      const { headers } = request;
      const query = search ? qs.parse(search) : {};
      const call = { path, params: { ...found.params }, query, headers, body: bodyOf(request) };
      const effect = effectOf(key, route);
      const identity = effect === 'write' ? this.#identityOf(key, route, call, search) : undefined;
      const serial = ++this.#serial;
      return {
        route: key,
        effect,
        identity,
        idempotencyKey: headers['idempotency-key'],
        choices: route.choices?.(call) ?? [],
        begin: (choice) => {
          const context = { service: this.#name, ledger: this.#ledger, request, serial, choice };
          const respond = (): Reply | Promise<Reply> => route.respond(call, context);
          if (identity !== undefined) return this.#beginWrite(key, identity, call, respond);
          return () => onceReplied(respond(), (reply) => ({ reply, handling: 'read' }));
        },
      };
    }
    return undefined;
  }

  #beginWrite(route: string, identity: string, call: Call, respond: () => Reply | Promise<Reply>): Finish {
    const key = this.#keys && call.headers['idempotency-key'];
    const request = key ? canonical([route, call.path, call.query, call.body]) : '';
    const answer = key ? this.#keys?.claim(key, request) : undefined;
    if (answer) return () => answer;
    return () =>
      onceReplied(respond(), (reply) => {
        if (key) this.#keys?.finish(key, request, reply);
        if (reply.status >= 400) return { reply, handling: 'rejected' };
        this.#ledger.push({ service: this.#name, route, identity, body: call.body });
        return { reply, handling: 'committed' };
      });
  }

  #identityOf(key: string, { identity }: Pick<Route, 'identity'>, call: Call, search: string): string {
    // An identity is shown in findings, so whatever the user did not name appears only as a digest.
    if (!identity) return `${call.path} ${digest([call.body, search && call.query]).slice(0, 12)}`;
    const parts = identity.map((field) => {
      const value = valueAt(call, field.startsWith('headers.') ? field.toLowerCase() : field);
      if (value !== undefined && value !== null) {
        return `${field.split('.').at(-1)} ${scalarText(value) ?? digest(value).slice(0, 12)}`;
      }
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

/** Stubs are made afresh for each run, and compiling their paths again would be much of a run's cost. */
const matchers = new Map<string, MatchFunction<Record<string, string>>>();

function matcherOf(key: string): MatchFunction<Record<string, string>> {
  const matcher = matchers.get(key) ?? match(key.slice(key.indexOf(' ') + 1), { decode: unescape });
  matchers.set(key, matcher);
  return matcher;
}

function bodyOf({ headers, text }: StubRequest): unknown {
  // curl and Python's urllib label JSON as a form unless they are told otherwise.
  const isForm = headers['content-type']?.includes('x-www-form-urlencoded') && !/^\s*[{[]/.test(text);
  return isForm ? qs.parse(text) : text && jsonOrText(text);
}

function onceReplied(reply: Reply | Promise<Reply>, use: (reply: Reply) => Handled): ReturnType<Finish> {
  return reply instanceof Promise ? reply.then(use) : use(reply);
}
