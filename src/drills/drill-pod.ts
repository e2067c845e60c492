import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CallingPod } from '../chaos/engine.ts';
import { McpClient } from '../chaos/jobs/mcp-client.ts';
import { blockedProblem, describeBlocked } from '../chaos/network/blocked.ts';
import { type Forward, forwardTo } from '../chaos/network/forwards.ts';
import type { PodNetwork } from '../chaos/network/pod-network.ts';
import { type SealedCommand, startSealed } from '../chaos/network/sealed-command.ts';
import type { PodEnvironment } from '../chaos/pod.ts';
import { InputError } from '../errors.ts';
import type { ServerAddress } from '../guard/server.ts';
import type { Exit, OnOutput } from '../pods/child.ts';
import { allowlistedEnvironment } from '../pods/environment.ts';
import { LOOPBACK } from '../pods/sandbox/sandbox.ts';
import type { Sandboxes } from '../pods/sandbox/sandboxes.ts';
import { expand } from '../template.ts';
import type { DrillAgent } from './agent-file.ts';
import type { JobFeeder } from './job-feeder.ts';
import { gatewayAddresses, podCommand } from './pod-command.ts';
import { withValues } from './references.ts';
import { HOLD_FOR_MS, type World } from './world.ts';

const RESTART_AFTER_MS = 100;
const TERMINATE_WITHIN_MS = 5000;
const MAX_FALSE_STARTS = 3;
const LOOK_EVERY_MS = 2000;
/** Holds a pod open, for an agent that is started once for each job. */
const PAUSE = ['sleep', '2147483647'];

export interface PodSettings {
  agent: DrillAgent;
  world: World;
  sandboxes: Sandboxes;
  /** The user's own servers that pods may reach. */
  forwards: Forward[];
  folder: string;
  /** With the agent's own token. */
  server: ServerAddress;
  onOutput?: ((pod: string, text: string) => void) | undefined;
  /** Told each time that all of a pod's processes have ended, before any other starts in it. */
  onEnded: (pod: string) => Promise<void>;
  onFailure: (error: unknown) => void;
}

interface PodIdentity extends Pick<CallingPod, 'name' | 'kill'> {
  release: string;
  feeder: JobFeeder | undefined;
}

/** One pod of a drill. Its process is started again each time that it ends, until the pod is retired. */
export class DrillPod {
  readonly name: string;
  /** What all its processes have in common. */
  readonly env: PodEnvironment;
  /** It has been retired, and its last process has ended. */
  isGone = false;
  readonly #settings: PodSettings;
  readonly #identity: PodIdentity;
  readonly #retiring = new AbortController();
  readonly #done: Promise<void>;
  #command: SealedCommand | undefined;
  #feeding: Promise<void> | undefined;

  constructor(settings: PodSettings, identity: PodIdentity) {
    this.name = identity.name;
    this.#settings = settings;
    this.#identity = identity;
    this.env = this.#ownVariables();
    this.#done = this.#keepRunning().catch(settings.onFailure);
  }

  get isRetired(): boolean {
    return this.#retiring.signal.aborted;
  }

  restart(): void {
    this.#command?.process.kill();
  }

  /** One that is asked to stop is first left to finish the job that it was handed. */
  async retire(signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    this.#retiring.abort();
    if (signal === 'SIGTERM')
      await Promise.race([this.#feeding, sleep(TERMINATE_WITHIN_MS, 0, { ref: false })]);
    await this.#command?.process.stop(signal, TERMINATE_WITHIN_MS);
    await this.#done;
  }

  async #keepRunning(): Promise<void> {
    const { agent, world } = this.#settings;
    for (let starts = 1; !this.isRetired; starts++) {
      const exit = await this.#liveOnce();
      // A last renewal of its lease may still be on its way.
      await sleep(RESTART_AFTER_MS);
      await this.#settings.onEnded(this.name);
      if (this.isRetired) break;
      if (exit.kind !== 'killed' && starts >= MAX_FALSE_STARTS && !world.hasHeardFrom(this.name)) {
        const how = exit.kind === 'exited' ? `exits with code ${exit.code}` : 'fails to start';
        const before = agent.job ? 'can take a job' : `asks ${agent.queue.env} for a job`;
        const advice = [...world.standIns.differences, 'Add --show-output to see what it prints.'];
        throw new InputError(`${agent.name} ${how} before it ${before}. ${advice.join(' ')}`);
      }
    }
    this.isGone = true;
    rmSync(this.env.EMPTY_DIR ?? '', { recursive: true, force: true });
  }

  async #liveOnce(): Promise<Exit> {
    const { agent, world, sandboxes, server, onOutput: show, onFailure } = this.#settings;
    const services = world.servicesFor(this.#identity);
    const forwards = [forwardTo(server.url), ...this.#settings.forwards];
    const mcp =
      agent.job && 'tool' in agent.job ? new McpClient((line) => command.process.write(line)) : undefined;
    const onOutput: OnOutput = (text) => show?.(this.name, text);
    const hear: OnOutput = (text, stream) => {
      onOutput(text, stream);
      if (stream === 'stdout') mcp?.read(text);
    };
    const spec = { services, forwards, ownPort: agent.ready?.port, holdForMs: HOLD_FOR_MS };
    const command: SealedCommand = await startSealed(sandboxes, spec, (network) => {
      const env = this.#environmentIn(network);
      const words = agent.command.map((word) => expand(word, env));
      const argv = agent.startsForEachJob ? PAUSE : podCommand(agent, world.standIns, words);
      return { argv, cwd: agent.cwd, env, hasInput: mcp !== undefined, onOutput: hear };
    });
    this.#command = command;
    if (this.isRetired) command.process.kill();

    const ending = new AbortController();
    void command.process.ended.then(() => ending.abort());
    const queue = services.find(({ name }) => name === 'queue')?.receive;
    const fed = {
      command,
      env: { ...command.env, ...gatewayAddresses(agent) },
      mcp,
      onOutput,
      ended: ending.signal,
      draining: this.#retiring.signal,
    };
    this.#feeding = queue && this.#identity.feeder?.feed({ ...fed, queue }).catch(onFailure);
    return this.#watch(command);
  }

  /** What a pod would have done at a blocked host is on no scorecard, so the drill stops there. */
  async #watch({ ended, network }: SealedCommand): Promise<Exit> {
    let earlier: string | undefined;
    for (;;) {
      const exit = await Promise.race([ended, sleep(LOOK_EVERY_MS, undefined, { ref: false })]);
      const blocked = network.sightings.blocked(exit?.kind === 'killed');
      const problem = blockedProblem(blocked);
      // A lookup or a handshake may have been under way at one look, but not at two.
      if (problem && (exit || problem === earlier))
        throw new InputError([problem, ...describeBlocked(blocked)].join('\n'));
      if (exit) return exit;
      earlier = problem;
    }
  }

  #ownVariables(): PodEnvironment {
    const { folder, server, sandboxes } = this.#settings;
    const folders = { EMPTY_DIR: join(folder, 'pods', this.name), VOLUME_DIR: join(folder, 'volume') };
    for (const path of Object.values(folders)) mkdirSync(path, { recursive: true });
    return {
      ...folders,
      HOSTNAME: this.name,
      AGENT_RELEASE: this.#identity.release,
      FIREBREAK_PROJECT: folder,
      FIREBREAK_URL: sandboxes.seal ? `http://${LOOPBACK}:${forwardTo(server.url).port}` : server.url,
      FIREBREAK_TOKEN: server.token,
    };
  }

  #environmentIn(network: PodNetwork): PodEnvironment {
    const { agent, world } = this.#settings;
    const given: PodEnvironment = { ...network.env, ...this.env };
    const connectors = Object.fromEntries(
      agent.uses.map(({ name }) => [name, network.addresses.get(name) ?? world.standIns.pathOf(name)]),
    );
    const own = Object.entries(withValues(agent.env, { connectors })).map(([name, value]) => [
      name,
      expand(String(value), given),
    ]);
    return { ...allowlistedEnvironment(agent.passEnv), ...Object.fromEntries(own), ...given };
  }
}
