import { unescape } from 'node:querystring';
import { match } from 'path-to-regexp';
import { scalarText } from '../src/data.ts';
import type { Effect } from '../src/policy/policy.ts';
import { fieldOf } from './fields.ts';
import { memoized } from './memoized.ts';
import type { Call, RouteRules } from './stub.ts';

export interface NamedRoute<Route> {
  key: string;
  /** What its sites and `expect` call it. */
  name: string;
  effect: Effect;
  route: Route;
}

interface HasRoutes<Route> {
  routes: Record<string, Route | Route[]>;
}

export function routesOf<Route extends RouteRules>({ routes }: HasRoutes<Route>): NamedRoute<Route>[] {
  return Object.entries(routes).flatMap(([key, cases]) => casesOf(key, cases));
}

/** The names of the routes that write. */
export function writesOf(stub: HasRoutes<RouteRules>): string[] {
  return [...new Set(routesOf(stub).flatMap(({ name, effect }) => (effect === 'write' ? [name] : [])))];
}

/** The routes under one key. Where reads and writes share it, the key alone names the writes. */
export function casesOf<Route extends RouteRules>(key: string, cases: Route | Route[]): NamedRoute<Route>[] {
  const list = Array.isArray(cases) ? cases : [cases];
  const hasWrite = list.some((route) => route.name === undefined && effectOf(key, route) === 'write');
  return list.map((route) => {
    const effect = effectOf(key, route);
    const label = route.name ?? (hasWrite && effect === 'read' ? 'read' : undefined);
    return { key, name: label === undefined ? key : `${key} ${label}`, effect, route };
  });
}

function effectOf(key: string, { effect }: RouteRules): Effect {
  return effect === 'idempotent' ? 'write' : (effect ?? (/^(GET|HEAD) /.test(key) ? 'read' : 'write'));
}

/** The path's parameters, if the key takes this method and path. */
export function paramsOf(key: string, method: string, path: string): Call['params'] | undefined {
  if (key === method) return {};
  if (key[method.length] !== ' ' || !key.startsWith(method)) return undefined;
  return matcherOf(key)(path);
}

const matcherOf = memoized((key) => {
  const pattern = key.slice(key.indexOf(' ') + 1);
  const isLiteral = /^[\w/.-]*$/.test(pattern);
  const matches = match(pattern, { decode: unescape });
  return (path: string): Call['params'] | undefined => {
    if (isLiteral && path === pattern) return {};
    // It may still differ in case, or by a slash at its end.
    if (isLiteral && Math.abs(path.length - pattern.length) > 1) return undefined;
    const found = matches(path);
    return found ? { ...found.params } : undefined;
  };
});

export function takes({ match: patterns }: RouteRules, call: Call): boolean {
  if (!patterns) return true;
  return Object.entries(patterns).every(([field, pattern]) => {
    const value = fieldOf(call, field);
    // A GraphQL document often starts with a line break.
    return value !== undefined && (scalarText(value) ?? JSON.stringify(value)).trim().search(pattern) >= 0;
  });
}
