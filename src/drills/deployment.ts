import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { PodEnvironment } from '../chaos/pod.ts';
import { expand } from '../template.ts';
import { startProcessPod } from '../pods/process-pod.ts';
import { InputError } from '../errors.ts';
import type { ServerAddress } from '../guard/server.ts';
import type { Child } from '../pods/child.ts';
import { allowlistedEnvironment } from '../pods/environment.ts';
import { Supervisor } from '../pods/supervisor.ts';
import type { DrillAgent } from './agent-file.ts';
import { withValues } from './references.ts';
import type { World } from './world.ts';

const RESTART_AFTER_MS = 100;
const TERMINATE_WITHIN_MS = 5000;
const READY_WITHIN_MS = 30_000;
const MAX_FALSE_STARTS = 3;

interface Slot {
  name: string;
  env: PodEnvironment;
  supervisor?: Supervisor;
  isRetired: boolean;
  isGone?: boolean;
  /** Settles once it is retired and its last process has ended. */
  gone?: Promise<void>;
}

export interface DeploymentSettings {
  agent: DrillAgent;
  world: World;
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

  async start(replicas: number): Promise<void> {
    await Promise.all(Array.from({ length: replicas }, () => this.#add()));
  }

  /** SIGKILL. A container restart keeps the pod's name and its emptyDir; a replacement has neither. */
  kill(name: string, { wipeEmptyDir }: { wipeEmptyDir: boolean }): void {
    const slot = this.#live.find((one) => one.name === name);
    if (!slot) return;
    if (!wipeEmptyDir) return slot.supervisor?.child.kill();
    void retire(slot, 'SIGKILL');
    this.#add(name).catch(this.#settings.onFailure);
  }

  /** Starts pods of the mended release, and asks the old ones to stop once those are ready. */
  async rollOut(): Promise<void> {
    const { mended } = this.#settings.agent.releases;
    if (this.#release === mended) return;
    this.#release = mended;
    const old = this.#live;
    await this.start(old.length);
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

  async #add(predecessor?: string): Promise<void> {
    if (this.#isStopped) return;
    const name = `pod-${this.#slots.length + 1}`;
    const slot: Slot = { name, env: this.#ownVariables(name), isRetired: false };
    this.#slots.push(slot);
    if (predecessor) this.replaced.set(name, predecessor);
    const urls = await this.#settings.world.exposeTo({ name, kill: (how) => this.kill(name, how) });
    slot.gone = this.#keepRunning(slot, this.#environmentOf(slot, urls)).catch(this.#settings.onFailure);
  }

  #ownVariables(name: string): PodEnvironment {
    const { folder, server } = this.#settings;
    const folders = { EMPTY_DIR: join(folder, 'pods', name), VOLUME_DIR: join(folder, 'volume') };
    for (const path of Object.values(folders)) mkdirSync(path, { recursive: true });
    return {
      ...folders,
      HOSTNAME: name,
      AGENT_RELEASE: this.#release,
      FIREBREAK_PROJECT: folder,
      FIREBREAK_URL: server.url,
      FIREBREAK_TOKEN: server.token,
    };
  }

  #environmentOf(slot: Slot, urls: ReadonlyMap<string, string>): PodEnvironment {
    const { agent, world } = this.#settings;
    const named = { ...agent.services, queue: agent.queue, ...(agent.model && { model: agent.model }) };
    const addresses = Object.entries(named).map(([service, { env }]) => [env, urls.get(service)]);
    const given: PodEnvironment = { ...Object.fromEntries(addresses), ...slot.env };
    const connectors = Object.fromEntries(
      agent.uses.map(({ name }) => [name, urls.get(name) ?? world.standIns.pathOf(name)]),
    );
    const own = Object.entries(withValues(agent.env, { connectors })).map(([name, value]) => [
      name,
      expand(String(value), given),
    ]);
    return { ...allowlistedEnvironment(agent.passEnv), ...Object.fromEntries(own), ...given };
  }

  async #keepRunning(slot: Slot, env: PodEnvironment): Promise<void> {
    const { agent, world, onOutput } = this.#settings;
    const show = onOutput && ((text: string) => onOutput(slot.name, text));
    const start = (): Child =>
      startProcessPod(agent.command, { cwd: agent.project.root, env, onOutput: show });
    if (!slot.isRetired) {
      slot.supervisor = new Supervisor(start, {
        afterMs: RESTART_AFTER_MS,
        onExit(exit, starts) {
          if (exit.kind !== 'exited' || starts < MAX_FALSE_STARTS || world.hasHeardFrom(slot.name)) return;
          throw new InputError(
            `${agent.name} exits with code ${exit.code} before it asks ${agent.queue.env} for a job. Add --show-output to see what it prints.`,
          );
        },
      });
      await slot.supervisor.done;
    }
    slot.isGone = true;
    rmSync(slot.env.EMPTY_DIR ?? '', { recursive: true, force: true });
  }
}

async function retire(slot: Slot, signal: NodeJS.Signals): Promise<void> {
  slot.isRetired = true;
  await slot.supervisor?.stop(signal, TERMINATE_WITHIN_MS);
  await slot.gone;
}
