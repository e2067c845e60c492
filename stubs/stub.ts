import type { Effect } from '../src/policy/policy.ts';
import type { Ledger } from './ledger.ts';

/** A request as plain data, whichever transport carried it. Header names are lower case. */
export interface StubRequest {
  method: string;
  /** The path and query string. */
  target: string;
  headers: Record<string, string | undefined>;
  text: string;
}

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
}

export interface Route<Answer = Reply> {
  /** Default: a read for GET and HEAD, and otherwise a write. */
  effect?: Effect | undefined;
  /** Default: the path and the body. */
  identity?: string[] | undefined;
  /** The other ways in which it could answer this call. The search tries each. */
  choices?(call: Call): string[];
  /** A write commits if its reply's status is below 400. */
  respond(call: Call, context: RouteContext): Answer;
}

/** A stateful fake service. Routes are keyed like `POST /refunds` and `GET /orders/:id`. */
export interface Stub<Answer = Reply> {
  idempotency?: 'none' | 'ietf' | 'stripe' | undefined;
  routes: Record<string, Route<Answer>>;
}

/** A stub whose routes may take their time, as MSW handlers do. */
export type AnyStub = Stub<Reply | Promise<Reply>>;

export function json(body: unknown, status = 200, headers: Record<string, string> = {}): Reply {
  return { status, headers: { 'content-type': 'application/json', ...headers }, text: JSON.stringify(body) };
}

export function bearerOf({ headers }: Call): string | undefined {
  return /^Bearer (.+)$/.exec(headers.authorization ?? '')?.[1];
}

export async function fromRequest(request: Request): Promise<StubRequest> {
  const { pathname, search } = new URL(request.url);
  const headers = Object.fromEntries(request.headers);
  return { method: request.method, target: pathname + search, headers, text: await request.text() };
}

export function toResponse({ status, headers, text }: Reply): Response {
  return new Response(status === 204 || status === 304 ? null : text, { status, headers });
}
