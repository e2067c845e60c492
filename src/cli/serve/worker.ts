import { loadProject } from '../../config/project.ts';
import { NoAnswerError } from '../../errors.ts';
import { openServices } from '../../server/services.ts';
import { recordedDevServer } from '../../server/temporal/dev-server.ts';
import { externalTemporal } from '../../server/temporal/target.ts';
import { startWorker } from '../../server/temporal/worker.ts';
import { portOf } from '../flags.ts';
import { exitWhenFlushed, interrupted } from '../interrupt.ts';
import { type JsonFlag, print, tell } from '../output.ts';

export async function work(flags: JsonFlag & { host: string; port: string }): Promise<void> {
  const listening = { host: flags.host, port: portOf(flags.port) };
  const project = loadProject();
  const cluster = externalTemporal(project);
  const address = (cluster ?? recordedDevServer(project))?.address;
  if (!address)
    throw new NoAnswerError(
      'No server is running in this project. Start `firebreak serve --no-worker` first, or set TEMPORAL_ADDRESS.',
    );
  const services = await openServices(project);
  for (const message of services.plugins.problems()) tell(message);
  try {
    const worker = await startWorker(services, cluster ?? { address, namespace: 'default' }, listening);
    const stopping = interrupted();
    print(flags, { temporal: address, metrics: worker.metricsUrl }, () => [
      `The worker is ready, on Temporal at ${address}`,
      `Its metrics are at ${worker.metricsUrl}`,
    ]);
    await Promise.race([stopping, worker.ended]);
    await worker.stop();
  } finally {
    await services.close();
  }
  exitWhenFlushed();
}
