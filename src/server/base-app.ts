import { Hono } from 'hono';
import { matchedRoutes } from 'hono/route';
import {
  ConflictError,
  DeniedError,
  errorCode,
  InputError,
  NoAnswerError,
  NotFoundError,
} from '../errors.ts';
import { isFromPage, recognizeCookie } from './console/cookie.ts';
import { refuseOtherOrigins } from './console/origins.ts';
import type { Env, Stores } from './context.ts';

/** @param route The method and the pattern, such as `GET /api/v1/agents/:name`. */
export type CountRequest = (route: string, status: number) => void;

/** What every request passes through, and how its failure is told. */
export function baseApp(stores: Stores, count: CountRequest): Hono<Env> {
  return new Hono<Env>()
    .use(async (c, next) => {
      await next();
      const route = matchedRoutes(c).find(({ method }) => method !== 'ALL');
      count(route ? `${route.method} ${route.path}` : 'none', c.res.status);
    })
    .use(refuseOtherOrigins(stores.project))
    .use('/api/*', recognizeCookie(stores))
    .notFound((c) => c.json({ error: 'There is no such route. The API is under /api/v1.' }, 404))
    .onError((error, c) => {
      if (error instanceof InputError) {
        const message = error.hint && !isFromPage(c) ? `${error.message} ${error.hint}` : error.message;
        return c.json({ error: message }, statusOf(error));
      }
      if (error instanceof NoAnswerError) return c.json({ error: error.message }, 503);
      // A foreign error's message may quote data, so only its kind is passed on.
      const kind = errorCode(error) ?? error.name;
      stores.log.error({ route: c.req.routePath, kind }, 'a request failed');
      return c.json(
        { error: `The server could not do that (${kind}). Nothing was acknowledged; try again.` },
        500,
      );
    });
}

function statusOf(error: InputError): 400 | 403 | 404 | 409 {
  if (error instanceof NotFoundError) return 404;
  if (error instanceof DeniedError) return 403;
  return error instanceof ConflictError ? 409 : 400;
}
