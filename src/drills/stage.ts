import { join, resolve } from 'node:path';
import { forwardsIn } from '../chaos/command-file.ts';
import { checkForwards } from '../chaos/network/forwards.ts';
import { shownPath } from '../config/files.ts';
import type { Project } from '../config/project.ts';
import type { ServerAddress } from '../guard/server.ts';
import type { Role } from '../roles.ts';
import type { CleanUp } from '../pods/clean-up.ts';
import { Sandboxes } from '../pods/sandbox/sandboxes.ts';
import type { ApiClient } from '../server/api-client.ts';
import { httpClient } from '../server/http-client.ts';
import { type RunningServer, startServer } from '../server/serve.ts';
import { Deployment } from './deployment.ts';
import type { Drill } from './drill-file.ts';
import type { PodSettings } from './drill-pod.ts';
import { playerOf, writeDrillProject } from './drill-project.ts';
import { markPodEnded } from './ended-replicas.ts';
import { realServersOf } from './real-servers.ts';
import { WorkerProcess } from './worker-process.ts';
import { WORKER, World } from './world.ts';

export interface StageOptions extends Pick<PodSettings, 'onOutput' | 'onFailure'> {
  host: string;
  port: number;
  tell(line: string): void;
}

/** All that runs in a drill. */
export interface DrillStage {
  project: Project;
  world: World;
  server: RunningServer;
  worker: WorkerProcess;
  deployment: Deployment;
  asAdmin: ApiClient;
  /** With the agent's own token. */
  agentAddress: ServerAddress;
  /** By team. */
  asOwner: Map<string, ApiClient>;
  tokenFor: (name: string, role: Role) => Promise<string>;
}

/** Starts the stubs, Temporal, the server, the worker and the pods. Each goes into `cleanUp` as it starts. */
export async function setStage(
  drill: Drill,
  folder: string,
  cleanUp: CleanUp,
  options: StageOptions,
): Promise<DrillStage> {
  const { agent } = drill;
  const world = new World(drill, folder);
  cleanUp.add(() => world.close());
  await checkForwards(forwardsIn(agent.services));
  const sandboxes = await Sandboxes.open({
    isolation: agent.isolation,
    settingIn: `in ${shownPath(agent.file)}`,
    caFiles: agent.caFiles.map((file) => resolve(agent.cwd, file)),
    overlays: world.standIns.overlays,
  });
  cleanUp.add(() => sandboxes.close());
  const worker = new WorkerProcess();
  const urls = await world.exposeTo({ name: WORKER, kill: () => worker.kill() });
  const project = writeDrillProject(drill, folder, world.standIns.install(urls), {
    urls,
    issuers: world.standIns.issuers,
  });

  const logFile = join(folder, '.firebreak', 'server.log');
  const server = await startServer(project, { ...options, worker: false, logFile });
  cleanUp.add(() => server.stop());
  const drillUrl = await world.expose(worker.receive);
  worker.start({ folder, temporal: server.temporal, drillUrl }, options.onFailure);
  cleanUp.add(() => worker.stop());

  const { url } = server;
  const asAdmin = httpClient(server);
  const tokenFor: DrillStage['tokenFor'] = async (name, role) =>
    (await asAdmin('POST tokens', { body: { name, role } })).token;
  const agentAddress = { url, token: await tokenFor(agent.name, 'agent') };
  const forwards = [...realServersOf(drill), ...forwardsIn(agent.services)];
  const deployment = new Deployment({
    ...options,
    agent,
    world,
    sandboxes,
    forwards,
    folder,
    server: agentAddress,
    onEnded: (pod) => markPodEnded(server.services.leases, agent.name, pod),
  });
  cleanUp.add(() => deployment.stop());
  deployment.start(project.config.agents[agent.name]?.replicas ?? 1);

  const asOwner = new Map<string, ApiClient>();
  for (const team of Object.keys(project.config.teams)) {
    asOwner.set(team, httpClient({ url, token: await tokenFor(playerOf(team), 'responder') }));
  }
  return { project, world, server, worker, deployment, asAdmin, agentAddress, asOwner, tokenFor };
}
