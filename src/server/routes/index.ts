import { accessRoutes } from './access.ts';
import { agentRoutes } from './agents.ts';
import { claimRoutes } from './claims.ts';
import { consoleRoutes } from './console.ts';
import { datasetRoutes } from './datasets.ts';
import { effectRoutes } from './effects.ts';
import { governanceRoutes } from './governance.ts';
import { hookRoutes } from './hooks.ts';
import { incidentRoutes } from './incidents.ts';
import { nightRoutes } from './nights.ts';
import { otlpRoutes } from './otlp.ts';
import { serverRoutes } from './server.ts';
import { sessionRoutes } from './sessions.ts';
import { traceRoutes } from './traces.ts';

/** Every route, by its tag in the OpenAPI description. */
export const ROUTES = {
  server: serverRoutes,
  access: [...accessRoutes, ...sessionRoutes],
  agents: [...agentRoutes, ...claimRoutes],
  incidents: [...incidentRoutes, ...effectRoutes],
  hooks: hookRoutes,
  traces: [...otlpRoutes, ...traceRoutes],
  governance: governanceRoutes,
  datasets: [...datasetRoutes, ...nightRoutes],
  console: consoleRoutes,
};

/** The `params`, `query`, `body` and `answer` of each route, by its name. */
export type Api = {
  [One in (typeof ROUTES)[keyof typeof ROUTES][number] as One['name']]: NonNullable<One['types']>;
};
