// The worker of a drill, as a process of its own so that it can be killed for real.
import { text } from 'node:stream/consumers';
import { loadProject } from '../config/project.ts';
import { statePath } from '../config/project-folder.ts';
import { openServices } from '../server/services.ts';
import { startWorker } from '../server/temporal/worker.ts';
import type { WorkerOrders } from './worker-process.ts';

const { folder, temporal, drillUrl }: WorkerOrders = JSON.parse(process.argv[2] ?? '');
const tellDrill = async (path: string): Promise<void> => {
  await fetch(drillUrl + path, { method: 'POST' });
};

// Its input closes when the drill is gone, however that came about.
void text(process.stdin).then(() => process.exit());

const project = loadProject(folder);
const services = await openServices(project, statePath(project, 'worker.log'));
const worker = await startWorker(services, temporal, { checkpoint: (step) => tellDrill(`/steps/${step}`) });
await tellDrill('/ready');
await worker.ended;
