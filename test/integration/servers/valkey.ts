import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Redis } from 'iovalkey';
import { dataFolder, freePort, LOOPBACK, startDaemon } from './daemon.ts';
import { install } from './install.ts';

export async function startValkey(...settings: string[]) {
  const bin = await install('valkey-server');
  const port = await freePort();
  const password = randomBytes(12).toString('hex');
  const url = `redis://:${password}@${LOOPBACK}:${port}`;
  const client = new Redis(url, { retryStrategy: () => 50, maxRetriesPerRequest: 0 }).on('error', () => {});
  const daemon = await startDaemon(
    [
      join(bin, 'valkey-server'),
      '--bind',
      LOOPBACK,
      '--port',
      `${port}`,
      '--requirepass',
      password,
      '--save',
      '',
      ...settings,
    ],
    { folder: dataFolder('valkey'), isReady: () => client.ping() },
  );
  return {
    url,
    client,
    async stop() {
      client.disconnect();
      await daemon.stop();
    },
  };
}
