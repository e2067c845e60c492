import { Hono } from 'hono';
import type { Env, Services } from '../context.ts';
import { refuseOtherOrigins } from './origins.ts';
import { pageRoutes } from './pages.ts';
import { recognizeCookie, sessionRoutes } from './sessions.ts';
import { asWaterfall } from './waterfall.ts';

/** Mounted before every other route, so its middleware sees each request and may name the caller. */
export function consoleRoutes(services: Services): Hono<Env> {
  return new Hono<Env>()
    .use(refuseOtherOrigins(services.project))
    .use('/api/*', recognizeCookie(services))
    .use('/api/v1/traces/:id', asWaterfall(services))
    .route('/api/v1', sessionRoutes(services))
    .route('/', pageRoutes(services.project));
}
