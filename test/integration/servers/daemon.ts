import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startChild } from '../../../src/pods/child.ts';
import { listen } from '../../../src/pods/listen.ts';

export const LOOPBACK = '127.0.0.1';
const START_TIMEOUT_MS = 120_000;

export async function freePort() {
  const server = createServer();
  const port = await listen(server, LOOPBACK, 0);
  await new Promise((closed) => server.close(closed));
  return port;
}

export function dataFolder(name: string) {
  return mkdtempSync(join(tmpdir(), `firebreak-${name}-`));
}

/**
 * Starts a server in `folder`, which is also its home, and waits until `isReady` holds.
 * It inherits no variable, so no proxy or account of the user's. `stop` removes the folder.
 */
export async function startDaemon(
  argv: string[],
  { folder, isReady, env = {}, user = {}, signal = 'SIGKILL' },
) {
  const logFile = join(folder, 'server.log');
  const log = openSync(logFile, 'a');
  const stdio = ['ignore', log, log];
  const child = startChild(argv, { cwd: folder, env: { HOME: folder, ...env }, stdio, ...user });
  closeSync(log);
  let hasEnded = false;
  void child.ended.then(() => (hasEnded = true));
  async function stop() {
    await child.stop(signal);
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }

  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await isReady().catch(() => false))) {
    if (hasEnded || Date.now() > deadline) {
      const tail = readFileSync(logFile, 'utf8').slice(-3000);
      await stop();
      throw new Error(`${basename(argv[0])} did not start:\n${tail}`);
    }
    await sleep(100);
  }
  return { stop };
}
