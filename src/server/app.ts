import { Hono } from 'hono';
import {
  ConflictError,
  DeniedError,
  errorCode,
  InputError,
  NoAnswerError,
  NotFoundError,
} from '../errors.ts';
import { limitBody } from './body-limits.ts';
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
  const app = new Hono<Env>();
  app.use(services.metrics.countRequests);
  app.use(limitBody);
  app.route('/', consoleRoutes(services));
  app.get('/healthz', async (c) => {
    await services.store.selectFrom('write_lock').select('id').execute();
    return c.json({ ok: true });
  });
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

  app.notFound((c) => c.json({ error: 'There is no such route. The API is under /api/v1.' }, 404));
  app.onError((error, c) => {
    if (error instanceof NotFoundError) return c.json({ error: error.message }, 404);
    if (error instanceof DeniedError) return c.json({ error: error.message }, 403);
    if (error instanceof ConflictError) return c.json({ error: error.message }, 409);
    if (error instanceof InputError) return c.json({ error: error.message }, 400);
    if (error instanceof NoAnswerError) return c.json({ error: error.message }, 503);
    // A foreign error's message may quote data, so only its kind is passed on.
    const kind = errorCode(error) ?? error.name;
    services.log.error({ route: c.req.routePath, kind }, 'a request failed');
    return c.json(
      { error: `The server could not do that (${kind}). Nothing was acknowledged; try again.` },
      500,
    );
  });
  return app;
}
