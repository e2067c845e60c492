import { Hono } from 'hono';
import type { Env, Services } from '../context.ts';
import { pageRoutes } from './pages.ts';
import { sessionRoutes } from './sessions.ts';
import { asWaterfall } from './waterfall.ts';

/** The console's pages and sessions. */
export function consoleRoutes(services: Services): Hono<Env> {
  return new Hono<Env>()
    .use('/api/v1/traces/:id', asWaterfall(services))
    .route('/api/v1', sessionRoutes(services))
    .route('/', pageRoutes(services.project));
}
