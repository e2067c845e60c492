// A worker that kills itself at a checkpoint. The file die/STEP.N, which it removes first, names the step's
// Nth checkpoint in this process: 1 is between apply and its record, and 2 is just before the step settles.
import { existsSync, rmSync } from 'node:fs';
import { loadProject } from '../../dist/src/config/project.js';
import { openServices } from '../../dist/src/server/services.js';
import { recordedDevServer } from '../../dist/src/server/temporal/dev-server.js';
import { startWorker } from '../../dist/src/server/temporal/worker.js';

const project = loadProject();
const passed = new Map();
const target = { address: recordedDevServer(project).address, namespace: 'default' };

function checkpoint(step) {
  passed.set(step, (passed.get(step) ?? 0) + 1);
  const order = `die/${step}.${passed.get(step)}`;
  if (!existsSync(order)) return;
  rmSync(order);
  process.kill(process.pid, 'SIGKILL');
}

await startWorker(await openServices(project), target, { checkpoint });
