import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expand } from '../template.ts';
import { DrillPod, type PodSettings } from './drill-pod.ts';
import { JobFeeder } from './job-feeder.ts';
import { podCommand } from './pod-command.ts';

const READY_WITHIN_MS = 30_000;
const POLL_MS = 100;

/** Keeps an agent's pods running, as Kubernetes would. */
export class Deployment {
  /** The pod that each replacement took over from. */
  readonly replaced = new Map<string, string>();
  readonly #settings: PodSettings;
  readonly #feeder: JobFeeder | undefined;
  readonly #all: DrillPod[] = [];
  #release: string;
  #isStopped = false;

  constructor(settings: PodSettings) {
    const { agent, world } = settings;
    const job = agent.startsForEachJob
      ? { command: podCommand(agent, world.standIns, agent.command) }
      : agent.job;
    this.#settings = settings;
    this.#feeder = job && new JobFeeder(agent, job);
    this.#release = agent.releases.faulty;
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
    return this.#all.some(({ name, isGone }) => name === pod && isGone);
  }

  start(replicas: number): void {
    for (let count = 0; count < replicas; count++) this.#add();
  }

  /** SIGKILL. A container restart keeps the pod's name and its emptyDir; a replacement has neither. */
  kill(name: string, { wipeEmptyDir }: { wipeEmptyDir: boolean }): void {
    const pod = this.#live.find((one) => one.name === name);
    if (!pod) return;
    if (!wipeEmptyDir) return pod.restart();
    void pod.retire('SIGKILL');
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
    while (!this.isReady && Date.now() < deadline) await sleep(POLL_MS);
    await Promise.all(old.map((pod) => pod.retire('SIGTERM')));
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
    await Promise.all(this.#all.map((pod) => pod.retire('SIGKILL')));
  }

  get #live(): DrillPod[] {
    return this.#all.filter(({ isRetired }) => !isRetired);
  }

  #add(predecessor?: string): void {
    if (this.#isStopped) return;
    const name = `pod-${this.#all.length + 1}`;
    if (predecessor) this.replaced.set(name, predecessor);
    this.#all.push(
      new DrillPod(this.#settings, {
        name,
        kill: (how) => this.kill(name, how),
        release: this.#release,
        feeder: this.#feeder,
      }),
    );
  }
}
