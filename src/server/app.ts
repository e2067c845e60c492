import type { Hono } from 'hono';
import { baseApp } from './base-app.ts';
import { pageRoutes } from './console/pages.ts';
import type { Env, Services } from './context.ts';
import { mount } from './mount.ts';
import type { Route } from './route.ts';
import { ROUTES } from './routes/index.ts';

/** The whole API, and the console's pages. Every command, and every other client, comes through here. */
export function createApp(services: Services): Hono<Env> {
  const app = baseApp(services, services.metrics.countRequest);
  const routes = Object.values<readonly Route[]>(ROUTES).flat();
  return mount(app, services, routes).route('/', pageRoutes(services.project));
}
