import { createServer } from 'node:http';
import { hostname } from 'node:os';
import { getRequestListener } from '@hono/node-server';
import type { Project } from '../config/project.ts';
import { ConflictError, errorCode, InputError } from '../errors.ts';
import type { ServerAddress } from '../guard/server.ts';
import { startUpkeep } from '../halts/upkeep.ts';
import { listen } from '../processes/listen.ts';
import { CleanUp } from '../processes/clean-up.ts';
import { write } from '../store/database.ts';
import { renewLocalToken, revokeToken } from '../store/tokens.ts';
import { createApp } from './app.ts';
import type { Services } from './context.ts';
import { tryLock } from './lock.ts';
import { removeServerFile, writeServerFile } from './server-file.ts';
import { openServices } from './services.ts';
import { findTemporal } from './temporal/binary.ts';
import { startDevServer } from './temporal/dev-server.ts';
import { startGovernance } from './temporal/governance.ts';
import { externalTemporal, type TemporalTarget } from './temporal/target.ts';
import { startWaker } from './temporal/waker.ts';

/** A command that only looks for a server holds the lock for a moment. */
const LOCK_WAIT_MS = 1000;

export interface ServeOptions {
  host: string;
  port: number;
  /** Without one, steps wait for a `firebreak worker`. */
  worker: boolean;
  logFile?: string;
  tell(line: string): void;
}

export interface RunningServer extends ServerAddress {
  services: Services;
  temporal: TemporalTarget;
  /** Rejects if the worker dies by itself. */
  failure: Promise<void>;
  stop(): Promise<void>;
}

/** Starts the API, Temporal and a worker for one project. If any of it fails, none of it is left. */
export async function startServer(project: Project, options: ServeOptions): Promise<RunningServer> {
  const cleanUp = new CleanUp();
  try {
    const unlock = tryLock(project, LOCK_WAIT_MS);
    if (!unlock)
      throw new ConflictError('A server is already running in this project. Use it, or stop it first.');
    cleanUp.add(unlock);
    removeServerFile(project);
    const services = await openServices(project, options.logFile);
    cleanUp.add(() => services.store.destroy());
    cleanUp.add(startUpkeep(services));

    // Guards get their leases, and so their halts, even while Temporal is still being installed.
    const url = await serveHttp(services, options, cleanUp);
    const [temporal, workers] = await Promise.all([
      externalTemporal(project) ?? embeddedTemporal(services, options, cleanUp),
      options.worker ? import('./temporal/worker.ts') : undefined,
    ]);
    const worker = await workers?.startWorker(services, temporal);
    cleanUp.add(() => worker?.stop());
    cleanUp.add(startWaker(services, temporal));
    cleanUp.add(startGovernance(services, temporal));

    const { store } = services;
    const { id, token } = await write(store, (tx) => renewLocalToken(tx, `${hostname()}:${project.root}`));
    // A store that is down must not keep the server from stopping. The next start ends the token then.
    cleanUp.add(() => write(store, (tx) => revokeToken(tx, id)).catch(() => {}));
    writeServerFile(project, { url, token });
    cleanUp.add(() => removeServerFile(project));
    return {
      url,
      token,
      services,
      temporal,
      failure: worker?.ended ?? new Promise(() => {}),
      stop: () => cleanUp.run(),
    };
  } catch (error) {
    await cleanUp.run();
    throw error;
  }
}

async function embeddedTemporal(
  { project, log }: Services,
  options: ServeOptions,
  cleanUp: CleanUp,
): Promise<TemporalTarget> {
  const binary = await findTemporal(project, (line) => options.tell(line));
  const devServer = await startDevServer(project, binary, log);
  cleanUp.add(() => devServer.stop());
  return { address: devServer.address, namespace: 'default' };
}

async function serveHttp(
  services: Services,
  { host, port }: ServeOptions,
  cleanUp: CleanUp,
): Promise<string> {
  const app = createApp(services);
  const onRequest = getRequestListener((request) => app.fetch(copyable(request)), {
    overrideGlobalObjects: false,
  });
  const server = createServer((request, response) => void onRequest(request, response));
  const boundPort = await listen(server, host, port).catch((error: unknown) => {
    const cause = errorCode(error) === 'EADDRINUSE' ? 'it is in use' : errorCode(error);
    throw new InputError(
      `Cannot listen on ${host} port ${port} (${cause}). Choose another with --host or --port.`,
    );
  });
  cleanUp.add(() => new Promise((closed) => server.close(closed).closeAllConnections()));
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${boundPort}`;
}

/** Hono's body limit copies a request of unknown length, and the Node adapter's stand-in cannot be copied. */
function copyable(request: Request): Request {
  if (request.method === 'GET' || request.headers.has('content-length')) return request;
  const { url, method, headers, body, signal } = request;
  return new Request(url, { method, headers, body, signal, duplex: 'half' });
}
