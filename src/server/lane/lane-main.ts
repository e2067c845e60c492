// The lane's thread. Nothing here may wait for the record's lock with the thread held, or read more than a few rows of it.
import type { IncomingMessage } from 'node:http';
import { unescape } from 'node:querystring';
import { parentPort, workerData } from 'node:worker_threads';
import { CONNECTORS } from '../../builtins/connectors/index.ts';
import { loadProject } from '../../config/project.ts';
import { errorCode } from '../../errors.ts';
import { Plugins } from '../../plugin/registry.ts';
import { listen } from '../../pods/listen.ts';
import { keepStatements, neverCheckpoint, neverIdle } from '../../store/connection.ts';
import { DiskWatch } from '../../store/health.ts';
import { baseApp, type CountRequest } from '../base-app.ts';
import { closeAtOnce, listenerOf } from '../http.ts';
import { mount } from '../mount.ts';
import { addressOf } from '../route.ts';
import { haltRoutes } from '../routes/agents.ts';
import { claimRoute } from '../routes/claim.ts';
import { healthRoute } from '../routes/server.ts';
import { openStores } from '../stores.ts';
import { serverWithClaimSockets } from './claim-sockets.ts';
import { forwarderTo } from './forward.ts';
import type { FromLane, LaneOrders, ToLane } from './messages.ts';

const OWN_ROUTES = [healthRoute, ...haltRoutes, claimRoute];
const patterns = OWN_ROUTES.map(addressOf).map(
  ({ method, path }) => `${method === 'GET' ? '(GET|HEAD)' : method} ${path.replaceAll(/:\w+/g, '[^/?]+')}`,
);
const OWN_REQUESTS = new RegExp(`^(${patterns.join('|')})(\\?|$)`);
const AGENT_IN_PATH = /\/agents\/([^/?]+)/;
/** To wake the main thread for each request would add to the time of every claim. */
const COUNT_AFTER_MS = 100;
const EVERY_ADDRESS = new Set(['0.0.0.0', '::']);

const { root, logFile, host, port, mainPort, disk }: LaneOrders = workerData;
// oxlint-disable-next-line unicorn/require-post-message-target-origin -- a thread has no origin
const send = (message: FromLane): void => parentPort?.postMessage(message);

const project = loadProject(root);
const plugins = new Plugins(project, CONNECTORS);
// No plug-in is loaded here, since one that blocks would stall every lease. The main thread answers for its agent.
const elsewhere = Object.entries(project.config.agents)
  .filter(([, { switches }]) => !switches.every((name) => plugins.isShippedConnector(name)))
  .map(([name]) => name);
const stores = await openStores(project, plugins, logFile, new DiskWatch(disk));
neverCheckpoint(stores.store);
neverIdle(stores.leases);
keepStatements(stores.store);
keepStatements(stores.leases);
stores.bus.on('replicas', () => send({ kind: 'replicas' }));

const answered: [string, number][] = [];
const count: CountRequest = (route, status) => {
  if (answered.push([route, status]) === 1)
    setTimeout(() => send({ kind: 'answered', requests: answered.splice(0) }), COUNT_AFTER_MS);
};
const app = baseApp(stores, count);
mount(app, stores, OWN_ROUTES);

const [answer, forward] = [listenerOf(app, { ownsThread: true }), forwarderTo(mainPort)];
const isOwn = ({ method, url = '' }: IncomingMessage): boolean =>
  OWN_REQUESTS.test(`${method} ${url}`) && !elsewhere.includes(unescape(AGENT_IN_PATH.exec(url)?.[1] ?? ''));
const { server, closeSockets } = serverWithClaimSockets(
  stores,
  (request, response) => (isOwn(request) ? answer : forward)(request, response),
  () => count('POST /api/v1/claims', 200),
);

try {
  const reachable = EVERY_ADDRESS.has(host) ? '127.0.0.1' : host;
  const url = `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${await listen(server, host, port)}`;
  // The console answers under the name that the server was told to listen on.
  stores.project.config.publicUrl ??= url;
  send({ kind: 'listening', url });
  await new Promise<void>((stop) => {
    parentPort?.on('message', (message: ToLane) => (message === 'stop' ? stop() : stores.bus.emit('halts')));
  });
  closeSockets();
  await closeAtOnce(server);
} catch (error) {
  const cause = errorCode(error) === 'EADDRINUSE' ? 'it is in use' : errorCode(error);
  send({
    kind: 'refused',
    message: `Cannot listen on ${host} port ${port} (${cause}). Choose another with --host or --port.`,
  });
}
await stores.close();
// In a thread this ends the thread alone, and with it any request to a cluster that is still under way.
process.exit();
