// The console bundles this file, so it imports only types.
import type { Api } from './routes/index.ts';

export type RouteName = keyof Api;
export type Answer<Name extends RouteName> = Api[Name]['answer'];
export type Query<Name extends RouteName> = Api[Name]['query'];
export type Body<Name extends RouteName> = Api[Name]['body'];

/** A part of a request may be left out when nothing in it is required. */
type Part<Key extends string, Value> = {} extends Value
  ? Partial<Record<Key, Value>>
  : undefined extends Value
    ? Partial<Record<Key, Value>>
    : Record<Key, Value>;

export type ApiRequest<Name extends RouteName> = Part<'params', Api[Name]['params']> &
  Part<'query', Query<Name>> &
  Part<'body', Body<Name>>;

/** Calls a route by the name that it is declared with: `api('GET agents/:name', { params: { name } })`. */
export type ApiClient = <Name extends RouteName>(
  name: Name,
  ...request: [ApiRequest<Name>] | ({} extends ApiRequest<Name> ? [] : never)
) => Promise<Answer<Name>>;

interface AnyRequest {
  params?: Record<string, string>;
  query?: Record<string, string | number | undefined>;
  body?: unknown;
}

/** A call that went wrong. With no `error`, the answer was not Firebreak's, or stopped short. */
export interface Failure {
  method: string;
  status: number;
  error?: string | undefined;
}

export function apiClient(
  send: (path: string, init: { method: string; body?: string | undefined }) => Promise<Response>,
  errorFor: (failure: Failure) => Error,
): ApiClient {
  return async (name: string, { params = {}, query = {}, body = {} }: AnyRequest = {}) => {
    const [method = '', pattern = ''] = name.split(' ');
    const path = pattern.replaceAll(/:(\w+)/g, (_, key: string) => {
      const value = params[key] ?? '';
      // No escape keeps these in an address, so the request would go to another route.
      if (/^\.{0,2}$/.test(value)) throw errorFor({ method, status: 404, error: `"${value}" is no ${key}.` });
      return encodeURIComponent(value);
    });
    const search = new URLSearchParams();
    for (const [key, value] of Object.entries(query)) if (value !== undefined) search.set(key, String(value));

    const response = await send(`${path.startsWith('/') ? '' : '/api/v1/'}${path}?${search.toString()}`, {
      method,
      body: method === 'POST' ? JSON.stringify(body) : undefined,
    });
    const answer = await response
      .text()
      .then(JSON.parse)
      .catch(() => null);
    if (response.ok && typeof answer === 'object' && answer) return answer;
    const error = typeof answer?.error === 'string' ? answer.error : undefined;
    throw errorFor({ method, status: response.status, error });
  };
}
