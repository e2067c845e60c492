import { shippedPlugins } from '../builtins/index.ts';
import type { Project } from '../config/project.ts';
import type { Services } from './context.ts';
import { Metrics } from './metrics.ts';
import { openStores } from './stores.ts';

/** All that the whole API works with. The lane does without the metrics, which are slow to load. */
export async function openServices(project: Project, logFile?: string): Promise<Services> {
  const plugins = await shippedPlugins(project, () => services).load();
  const services: Services = {
    ...(await openStores(project, plugins, logFile)),
    metrics: new Metrics(project.config),
  };
  return services;
}
