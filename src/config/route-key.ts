import { pathToRegexp } from 'path-to-regexp';
import { z } from 'zod';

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
