import type { Hono } from 'hono';
import { baseApp } from './base-app.ts';
import { consoleRoutes } from './console/index.ts';
import type { Env, Services } from './context.ts';
import { accessRoutes } from './routes/access.ts';
import { otlpRoutes } from './routes/otlp.ts';
import { agentRoutes } from './routes/agents.ts';
import { datasetRoutes } from './routes/datasets.ts';
import { drillRoutes } from './routes/drill.ts';
import { effectRoutes } from './routes/effects.ts';
import { governanceRoutes } from './routes/governance.ts';
import { hookRoutes } from './routes/hooks.ts';
import { incidentRoutes } from './routes/incidents.ts';
import { traceRoutes } from './routes/traces.ts';

const API_ROUTES = [
  accessRoutes,
  agentRoutes,
  incidentRoutes,
  effectRoutes,
  traceRoutes,
  governanceRoutes,
  datasetRoutes,
  drillRoutes,
];

/** The one door: every command, and every other client, comes through these routes. */
export function createApp(services: Services): Hono<Env> {
  const app = baseApp(services, services.metrics.countRequest);
  app.route('/', consoleRoutes(services));
  app.get('/metrics', async (c) => {
    const registry = await services.metrics.gather(services);
    return c.text(await registry.metrics(), 200, { 'content-type': registry.contentType });
  });
  app.get('/api/v1/openapi.json', async (c) => {
    const { DESCRIPTION } = await import('./openapi/description.ts');
    return c.body(DESCRIPTION, 200, { 'content-type': 'application/json' });
  });
  app.route('/', otlpRoutes(services));
  for (const routes of API_ROUTES) app.route('/api/v1', routes(services));
  app.route('/hooks', hookRoutes(services));
  return app;
}
