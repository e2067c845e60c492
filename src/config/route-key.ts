import { pathToRegexp } from 'path-to-regexp';
import { z } from 'zod';
import { RecentMap } from '../recent-map.ts';

/** A method and a path, as in `GET /orders/:id`. */
export const RouteKey = z.string().refine((key) => {
  const [, path] = /^(?:GET|HEAD|POST|PUT|PATCH|DELETE) (\/[^\s?]*)$/.exec(key) ?? [];
  try {
    // OpenAPI's `/{id}` would parse, as the optional text `id`.
    return path !== undefined && !/\/\{\w+\}/.test(path) && Boolean(pathToRegexp(path));
  } catch {
    return false;
  }
}, 'must be a method and a path, such as "POST /refunds" or "GET /orders/:id"');

const exactPatterns = new RecentMap<RegExp>(1000);

/**
 * A key takes a path in any case, and with a slash at its end. But it leaves the path to another key that differs
 * from it only in those ways, and is spelled as the path is.
 */
export function leavesToTwin(key: string, path: string, keys: () => string[]): boolean {
  const pattern = key.slice(key.indexOf(' ') + 1);
  if (pattern === path || !pattern.startsWith('/') || isSpelledAs(key, path)) return false;
  return keys().some((other) => folded(other) === folded(key) && isSpelledAs(other, path));
}

function isSpelledAs(key: string, path: string): boolean {
  const exact = (): RegExp =>
    pathToRegexp(key.slice(key.indexOf(' ') + 1), { sensitive: true, trailing: false }).regexp;
  return exactPatterns.obtain(key, exact).test(path);
}

function folded(key: string): string {
  return key.toLowerCase().replaceAll(/(?<=[:*])\w+|\/$/g, '');
}
