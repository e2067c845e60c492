import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { forwardsIn } from '../chaos/command-file.ts';
import { forwardTo } from '../chaos/network/forwards.ts';
import type { PodNetwork } from '../chaos/network/pod-network.ts';
import { type SealedCommand, startSealed } from '../chaos/network/sealed-command.ts';
import type { PodEnvironment } from '../chaos/pod.ts';
import { InputError } from '../errors.ts';
import type { ServerAddress } from '../guard/server.ts';
import { allowlistedEnvironment } from '../pods/environment.ts';
import { LOOPBACK } from '../pods/sandbox/sandbox.ts';
import type { Sandboxes } from '../pods/sandbox/sandboxes.ts';
import { expand } from '../template.ts';
import type { DrillAgent } from './agent-file.ts';
import { withValues } from './references.ts';
import { HOLD_FOR_MS, type World } from './world.ts';

const RESTART_AFTER_MS = 100;
const TERMINATE_WITHIN_MS = 5000;
const READY_WITHIN_MS = 30_000;
const MAX_FALSE_STARTS = 3;

interface Slot {
  name: string;
  env: PodEnvironment;
  /** Its latest process. */
  command?: SealedCommand;
  isRetired: boolean;
  isGone?: boolean;
  /** Settles once it is retired and its last process has ended. */
  gone?: Promise<void>;
}

export interface DeploymentSettings {
  agent: DrillAgent;
  world: World;
  sandboxes: Sandboxes;
  folder: string;
  /** With the agent's own token. */
  server: ServerAddress;
  onOutput?: ((pod: string, text: string) => void) | undefined;
  onFailure: (error: unknown) => void;
}

/** Keeps an agent's pods running, as Kubernetes would. */
export class Deployment {
  /** The pod that each replacement took over from. */
  readonly replaced = new Map<string, string>();
  readonly #settings: DeploymentSettings;
  readonly #slots: Slot[] = [];
  #release: string;
  #isStopped = false;

  constructor(settings: DeploymentSettings) {
    this.#settings = settings;
    this.#release = settings.agent.releases.faulty;
  }

  get pods(): string[] {
    return this.#live.map(({ name }) => name);
  }

  /** Whether each pod has asked for work. */
  get isReady(): boolean {
    return this.pods.every((name) => this.#settings.world.hasHeardFrom(name));
  }

  /** Whether a pod has been deleted, and its last process has ended. */
  isGone(pod: string): boolean {
    return this.#slots.some(({ name, isGone }) => name === pod && isGone);
  }

  start(replicas: number): void {
    for (let count = 0; count < replicas; count++) this.#add();
  }

  /** SIGKILL. A container restart keeps the pod's name and its emptyDir; a replacement has neither. */
  kill(name: string, { wipeEmptyDir }: { wipeEmptyDir: boolean }): void {
    const slot = this.#live.find((one) => one.name === name);
    if (!slot) return;
    if (!wipeEmptyDir) return slot.command?.process.kill();
    void retire(slot, 'SIGKILL');
    this.#add(name);
  }

  /** Starts pods of the mended release, and asks the old ones to stop once those are ready. */
  async rollOut(): Promise<void> {
    const { mended } = this.#settings.agent.releases;
    if (this.#release === mended) return;
    this.#release = mended;
    const old = this.#live;
    this.start(old.length);
    const deadline = Date.now() + READY_WITHIN_MS;
    while (!this.isReady && Date.now() < deadline) await sleep(RESTART_AFTER_MS);
    await Promise.all(old.map((slot) => retire(slot, 'SIGTERM')));
  }

  /** Makes or removes the halt file of each pod that is running now. */
  setHaltFile(isHalted: boolean): void {
    const { haltFile } = this.#settings.agent;
    if (!haltFile) return;
    for (const file of this.#live.map(({ env }) => expand(haltFile, env))) {
      mkdirSync(dirname(file), { recursive: true });
      if (isHalted) writeFileSync(file, '');
      else rmSync(file, { force: true });
    }
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await Promise.all(this.#slots.map((slot) => retire(slot, 'SIGKILL')));
  }

  get #live(): Slot[] {
    return this.#slots.filter(({ isRetired }) => !isRetired);
  }

  #add(predecessor?: string): void {
    if (this.#isStopped) return;
    const name = `pod-${this.#slots.length + 1}`;
    const slot: Slot = { name, env: this.#ownVariables(name), isRetired: false };
    this.#slots.push(slot);
    if (predecessor) this.replaced.set(name, predecessor);
    slot.gone = this.#keepRunning(slot).catch(this.#settings.onFailure);
  }

  #ownVariables(name: string): PodEnvironment {
    const { folder, server, sandboxes } = this.#settings;
    const folders = { EMPTY_DIR: join(folder, 'pods', name), VOLUME_DIR: join(folder, 'volume') };
    for (const path of Object.values(folders)) mkdirSync(path, { recursive: true });
    return {
      ...folders,
      HOSTNAME: name,
      AGENT_RELEASE: this.#release,
      FIREBREAK_PROJECT: folder,
      FIREBREAK_URL: sandboxes.seal ? `http://${LOOPBACK}:${forwardTo(server.url).port}` : server.url,
      FIREBREAK_TOKEN: server.token,
    };
  }

  #environmentOf(slot: Slot, network: PodNetwork): PodEnvironment {
    const { agent, world } = this.#settings;
    const given: PodEnvironment = { ...network.env, ...slot.env };
    const connectors = Object.fromEntries(
      agent.uses.map(({ name }) => [name, network.addresses.get(name) ?? world.standIns.pathOf(name)]),
    );
    const own = Object.entries(withValues(agent.env, { connectors })).map(([name, value]) => [
      name,
      expand(String(value), given),
    ]);
    return { ...allowlistedEnvironment(agent.passEnv), ...Object.fromEntries(own), ...given };
  }

  #startProcess(slot: Slot): Promise<SealedCommand> {
    const { agent, world, sandboxes, server, onOutput } = this.#settings;
    const services = world.servicesFor({ name: slot.name, kill: (how) => this.kill(slot.name, how) });
    const forwards = [forwardTo(server.url), ...forwardsIn(agent.services)];
    return startSealed(sandboxes, { services, forwards, holdForMs: HOLD_FOR_MS }, (network) => {
      const env = this.#environmentOf(slot, network);
      const argv = agent.command.map((word) => expand(word, env));
      return {
        argv,
        cwd: agent.project.root,
        env,
        onOutput: onOutput && ((text) => onOutput(slot.name, text)),
      };
    });
  }

  async #keepRunning(slot: Slot): Promise<void> {
    const { agent, world } = this.#settings;
    for (let starts = 1; !slot.isRetired; starts++) {
      slot.command = await this.#startProcess(slot);
      if (slot.isRetired) slot.command.process.kill();
      const exit = await slot.command.ended;
      if (slot.isRetired) break;
      if (exit.kind === 'exited' && starts >= MAX_FALSE_STARTS && !world.hasHeardFrom(slot.name)) {
        throw new InputError(
          `${agent.name} exits with code ${exit.code} before it asks ${agent.queue.env} for a job. Add --show-output to see what it prints.`,
        );
      }
      await sleep(RESTART_AFTER_MS);
    }
    slot.isGone = true;
    rmSync(slot.env.EMPTY_DIR ?? '', { recursive: true, force: true });
  }
}

async function retire(slot: Slot, signal: NodeJS.Signals): Promise<void> {
  slot.isRetired = true;
  await slot.command?.process.stop(signal, TERMINATE_WITHIN_MS);
  await slot.gone;
}
