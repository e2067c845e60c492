import { Hono } from 'hono';
import type { Env, Services } from '../context.ts';

/** Mounted before every other route, so its middleware sees each request and may name the caller. */
export function consoleRoutes(_services: Services): Hono<Env> {
  return new Hono<Env>();
}
