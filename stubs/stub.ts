import type { Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import type { Effect } from '../src/policy/policy.ts';
import type { Ledger } from './ledger.ts';
import { requestOf, type StubRequest } from './request.ts';
import type { Witness } from './witness.ts';

export type { StubRequest };

export interface Reply {
  status: number;
  headers: Record<string, string>;
  text: string;
}

/** A request that matched a route, parsed. An identity names fields of this: `body.order_id`, `params.id`. */
export interface Call {
  path: string;
  params: Record<string, unknown>;
  query: Record<string, unknown>;
  headers: StubRequest['headers'];
  body: unknown;
}

/** What a route knows beside the call. */
export interface RouteContext {
  service: string;
  ledger: Ledger;
  /** The request as it was sent. */
  request: StubRequest;
  /** 1 for the first request that this service matched, and so on. */
  serial: number;
  /** The one of the route's `choices` that the schedule asks for. */
  choice: string | undefined;
  /** During a search or a drill: what else has happened to the caller. */
  witness: Witness | undefined;
}

/** How a route's calls are told apart and judged. A field is named like `body.order_id`. */
export interface RouteRules {
  /** Default: a read for GET and HEAD, and otherwise a write. An `idempotent` write may be repeated with the same content. */
  effect?: Effect | 'idempotent' | undefined;
  /** Default: the path, the query and the body. */
  identity?: string[] | undefined;
  /** Fields that may differ from one run or try to the next. */
  varies?: string[] | undefined;
  /** It takes only the calls in which each of these fields matches its regular expression. */
  match?: Record<string, string | RegExp> | undefined;
  /** Follows the key in the route's sites and in `expect`, to tell it from others in a list. */
  name?: string | undefined;
}

export interface Route<Answer = Reply> extends RouteRules {
  /** The body with which the service reports a failure under status 200, or a function that gives that reply. */
  softError?: ((call: Call) => Reply) | Json | undefined;
  /** The other ways in which it could answer this call. The search tries each. */
  choices?(call: Call, witness?: Witness): string[];
  /** A write commits if its reply's status is below 400. */
  respond(call: Call, context: RouteContext): Answer;
}

type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** What a service does with an idempotency key that it has seen before. */
export interface Idempotency {
  style: 'none' | 'ietf' | 'stripe';
  /** Default: `headers.idempotency-key`. */
  key?: string | undefined;
  /** How long it remembers a key, such as `24h`. Default: a day for `stripe`, and otherwise for ever. */
  keptFor?: string | undefined;
}

/**
 * A stateful fake service. Routes are keyed like `POST /refunds` and `GET /orders/:id`. A key with no path,
 * such as `SEND`, takes each request with that method.
 */
export interface Stub<Answer = Reply> {
  idempotency?: Idempotency['style'] | Idempotency | undefined;
  routes: Record<string, Route<Answer>>;
  /** Answers a protocol's own chatter, such as a ping. That is no call, so it has no site and meets no fault. */
  answer?(request: StubRequest): Reply | undefined;
  /** Its routes never change a call's body, so runs that send the same text can share one reading of it. */
  sharesBodies?: boolean | undefined;
  /** For a protocol on top of HTTP: the request that the routes see, and how their reply is sent back. */
  translate?(request: StubRequest): { request: StubRequest; back(reply: Reply): Reply };
  /** How its address begins, if not with `http`. */
  scheme?: string | undefined;
  /** For a protocol other than HTTP: speaks it on a connection. No reply from `receive` means to close. */
  serve?(
    socket: Socket,
    receive: (request: StubRequest) => Promise<Reply | undefined>,
    tls?: SecureContext,
  ): void;
}

export type AnyRoute = Route<Reply | Promise<Reply>>;

/** A stub whose routes may take their time, as MSW handlers do. Of a list of routes, the first that matches answers. */
export interface AnyStub extends Omit<Stub, 'routes'> {
  routes: Record<string, AnyRoute | AnyRoute[]>;
}

export function json(body: unknown, status = 200, headers: Record<string, string> = {}): Reply {
  return { status, headers: { 'content-type': 'application/json', ...headers }, text: JSON.stringify(body) };
}

export function bearerOf({ headers }: Call): string | undefined {
  return /^Bearer (.+)$/.exec(headers.authorization ?? '')?.[1];
}

export async function fromRequest(request: Request): Promise<StubRequest> {
  const { pathname, search } = new URL(request.url);
  const bytes = new Uint8Array(await request.arrayBuffer());
  return requestOf(request.method, pathname + search, Object.fromEntries(request.headers), bytes);
}

export function toResponse({ status, headers, text }: Reply): Response {
  return new Response(status === 204 || status === 304 ? null : text, { status, headers });
}
