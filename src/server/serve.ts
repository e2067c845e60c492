import { hostname } from 'node:os';
import type { Project } from '../config/project.ts';
import { ConflictError } from '../errors.ts';
import type { ServerAddress } from '../guard/server.ts';
import { startSwitchRetries } from '../halts/switches.ts';
import { startUpkeep } from '../halts/upkeep.ts';
import { pluginProblems } from '../incidents/runbook-files.ts';
import { listen } from '../pods/listen.ts';
import { CleanUp } from '../pods/clean-up.ts';
import { write } from '../store/database.ts';
import { renewLocalToken, revokeToken } from '../store/tokens.ts';
import { createApp } from './app.ts';
import { startClaimUpkeep } from './claim-upkeep.ts';
import type { Services } from './context.ts';
import { startDispatch } from './dispatch.ts';
import { closeAtOnce, listenerOf, patientServer } from './http.ts';
import { type Lane, startLane } from './lane/lane.ts';
import { tryLock } from '../store/server-lock.ts';
import { removeServerFile, writeServerFile } from './server-file.ts';
import { openBeforePlugins } from './services.ts';
import { findTemporal } from './temporal/binary.ts';
import { startDevServer } from './temporal/dev-server.ts';
import { type Relay, startRelay } from './temporal/relay.ts';
import { externalTemporal, type TemporalTarget } from './temporal/target.ts';

/** A command that only looks for a server holds the lock for a moment. */
const LOCK_WAIT_MS = 1000;

export interface ServeOptions {
  host: string;
  port: number;
  /** Without one, steps wait for a `firebreak worker`. */
  worker: boolean;
  /** Has the embedded Temporal serve its own UI on this port. */
  temporalUi?: number | undefined;
  logFile?: string;
  tell(line: string): void;
}

export interface RunningServer extends ServerAddress {
  services: Services;
  temporal: TemporalTarget;
  /** Rejects if the lane or the worker dies by itself. */
  failure: Promise<unknown>;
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
    const services = await openBeforePlugins(project, options.logFile);
    cleanUp.add(() => services.close());
    cleanUp.add(startUpkeep(services));
    cleanUp.add(startSwitchRetries(services));

    // Guards get their leases, and alerts their halts, even while Temporal is still being installed.
    const lane = await serveHttp(services, options, cleanUp);
    let relay: Relay | undefined;
    cleanUp.add(startDispatch(services, (id) => relay?.send(id)));
    cleanUp.add(startClaimUpkeep(services));
    const { url } = lane;
    for (const message of await pluginProblems(project, services.plugins)) options.tell(message);
    const [temporal, workers] = await Promise.all([
      externalTemporal(project) ?? embeddedTemporal(services, options, cleanUp),
      options.worker ? import('./temporal/worker.ts') : undefined,
    ]);
    const worker = await workers?.startWorker(services, temporal);
    cleanUp.add(() => worker?.stop());
    if (worker) services.metrics.include(worker.metricsUrl);
    relay = startRelay(services, temporal);
    cleanUp.add(() => relay?.stop());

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
      failure: Promise.race([lane.failure, worker?.ended ?? lane.failure]),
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
  const devServer = await startDevServer(project, binary, log, options.temporalUi);
  cleanUp.add(() => devServer.stop());
  return { address: devServer.address, namespace: 'default' };
}

/** Leases are served first, so a plug-in that is slow to load stops no agent. Every other request waits for it. */
async function serveHttp(
  services: Services,
  { host, port, logFile }: ServeOptions,
  cleanUp: CleanUp,
): Promise<Lane> {
  const answer = listenerOf(createApp(services));
  const main = patientServer((request, response) => {
    loaded.then(
      () => answer(request, response),
      () => response.destroy(),
    );
  });
  const mainPort = await listen(main, '127.0.0.1', 0);
  cleanUp.add(() => closeAtOnce(main));
  const started = startLane(services, { host, port, logFile, mainPort });
  const loaded = started.then((lane) => {
    cleanUp.add(() => lane.stop());
    return services.plugins.load();
  });
  await loaded;
  return started;
}
