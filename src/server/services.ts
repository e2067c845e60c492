import { shippedPlugins } from '../builtins/index.ts';
import type { Project } from '../config/project.ts';
import type { Services } from './context.ts';
import { Metrics } from './metrics.ts';
import { openStores } from './stores.ts';

/** All that the whole API works with. The lane does without the metrics, which are slow to load. */
export async function openServices(project: Project, logFile?: string): Promise<Services> {
  const services = await openBeforePlugins(project, logFile);
  await services.plugins.load();
  return services;
}

/** The same, with none of the project's plug-ins loaded yet. */
export async function openBeforePlugins(project: Project, logFile?: string): Promise<Services> {
  const plugins = shippedPlugins(project, () => services);
  const services: Services = {
    ...(await openStores(project, plugins, logFile)),
    metrics: new Metrics(project.config),
  };
  return services;
}
