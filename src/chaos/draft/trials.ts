import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { allowlistedEnvironment } from '../../pods/environment.ts';
import type { Sandbox } from '../../pods/sandbox/sandbox.ts';
import { Sandboxes } from '../../pods/sandbox/sandboxes.ts';
import { timekeeper } from '../../pods/time/index.ts';
import { expand } from '../../template.ts';
import type { CommandAgent } from '../command-agent.ts';
import { CommandPod } from '../jobs/command-pod.ts';
import { McpClient } from '../jobs/mcp-client.ts';
import type { BlockedHost } from '../network/blocked.ts';
import { PodNetwork } from '../network/pod-network.ts';
import type { PodEnding } from '../pod.ts';
import { RunFolders } from '../run-folders.ts';
import type { DraftServices } from './services.ts';

const POLL_MS = 100;
/** A command that listens and calls nothing for this long is waiting for work. */
const IDLE_MS = 1000;
const KEPT_OUTPUT = 16_000;

/** The `agent` of a scenario, as it will be printed. */
export interface DraftAgent extends Pick<CommandAgent, 'command' | 'ready' | 'job'> {
  env: Record<string, string>;
}

/** What a command turns out to be when it is started with no job. */
export type Sighting =
  { kind: 'ended'; ending: PodEnding } | { kind: 'service'; port: number } | { kind: 'mcp' };

export interface TrialSettings {
  timeoutMs: number;
  onOutput?: ((text: string) => void) | undefined;
  /** The command can change no file outside its own folders. */
  readOnly?: boolean;
}

interface TrialPod {
  sandbox: Sandbox;
  network: PodNetwork;
  env: Record<string, string>;
}

/** Sealed runs of a command with no fault, in which every host answers. */
export class Trials {
  /** Of the last run: the end of what it printed, and the hosts that it could not reach. */
  output = '';
  blocked: BlockedHost[] = [];
  readonly #sandboxes: Sandboxes;
  readonly #services: DraftServices;
  readonly #settings: TrialSettings;
  readonly #clock;

  static async with<T>(
    services: DraftServices,
    settings: TrialSettings,
    use: (trials: Trials) => Promise<T>,
  ): Promise<T> {
    const { readOnly = false } = settings;
    const settingIn = 'in a scenario that you write by hand';
    const sandboxes = await Sandboxes.open({ isolation: 'auto', settingIn, readOnly });
    return use(new Trials(sandboxes, services, settings)).finally(() => sandboxes.close());
  }

  private constructor(sandboxes: Sandboxes, services: DraftServices, settings: TrialSettings) {
    this.#sandboxes = sandboxes;
    this.#services = services;
    this.#settings = settings;
    this.#clock = timekeeper(sandboxes.folder, 'A draft keeps real time.').clock('real');
  }

  /** Runs the agent as a search's clean run will. */
  run(agent: DraftAgent): Promise<PodEnding> {
    return this.#inPod(agent, ({ sandbox, network: { traffic }, env }) => {
      const { timeoutMs } = this.#settings;
      const place = { sandbox, traffic, env, cwd: process.cwd(), clock: this.#clock };
      return new CommandPod({ ...agent, ...place, timeoutMs, onOutput: this.#hear, owesRetry: () => false })
        .ended;
    });
  }

  /** Starts the command, and sees whether it ends, opens a port, or speaks MCP. If it does, `converse` may go on. */
  watch(
    agent: DraftAgent,
    converse?: (client: McpClient, ended: Promise<unknown>) => Promise<void>,
  ): Promise<Sighting> {
    return this.#inPod(agent, async ({ sandbox, env }) => {
      const stubPorts = await sandbox.openPorts();
      const client = new McpClient((line) => pod.write(line));
      const pod = sandbox.start({
        argv: agent.command.map((word) => expand(word, env)),
        cwd: process.cwd(),
        env,
        hasInput: true,
        onOutput: (text, stream) => {
          this.#hear(text);
          if (stream === 'stdout') client.read(text);
        },
      });
      const over = new AbortController();
      const sighting = await Promise.race<Sighting>([
        pod.ended.then((ending) => ({ kind: 'ended', ending })),
        client.open().then(() => ({ kind: 'mcp' })),
        this.#idleOnPort(sandbox, stubPorts, over.signal),
      ]);
      over.abort();
      if (sighting.kind === 'mcp') await converse?.(client, pod.ended);
      return sighting;
    });
  }

  async #idleOnPort(sandbox: Sandbox, stubPorts: number[], over: AbortSignal): Promise<Sighting> {
    let idle = { since: Date.now(), calls: 0 };
    for (const deadline = Date.now() + this.#settings.timeoutMs; Date.now() < deadline && !over.aborted;) {
      const ports = (await sandbox.openPorts()).filter((one) => !stubPorts.includes(one));
      const { length: calls } = this.#services.calls;
      if (ports.length === 0 || calls !== idle.calls) idle = { since: Date.now(), calls };
      if (Date.now() - idle.since >= IDLE_MS) return { kind: 'service', port: Math.min(...ports) };
      await sleep(POLL_MS);
    }
    return { kind: 'ended', ending: { kind: 'timed-out' } };
  }

  async #inPod<T>(agent: DraftAgent, use: (pod: TrialPod) => Promise<T>): Promise<T> {
    this.output = '';
    const sandbox = await this.#sandboxes.take();
    const runId = `run-${randomUUID().slice(0, 8)}`;
    const folders = new RunFolders(join(this.#sandboxes.folder, runId));
    const network = await PodNetwork.open(sandbox, {
      services: this.#services.open(),
      ownPort: agent.ready?.port,
      holdForMs: 0,
      clock: this.#clock,
      onStranger: (origin, request) => this.#services.meet(origin, request),
    });
    const volume = folders.reserve()();
    const given = {
      ...this.#sandboxes.env,
      ...network.env,
      RUN_ID: runId,
      EMPTY_DIR: folders.reserve()(),
      VOLUME_DIR: volume,
      FIREBREAK_EVENTS: join(volume, 'events.jsonl'),
    };
    const own = Object.entries(agent.env).map(([name, value]) => [name, expand(value, given)]);
    try {
      return await use({
        sandbox,
        network,
        env: { ...allowlistedEnvironment(), ...Object.fromEntries(own), ...given },
      });
    } finally {
      await this.#sandboxes.giveBack(sandbox);
      this.blocked = network.sightings.blocked(false);
    }
  }

  readonly #hear = (text: string): void => {
    this.output = (this.output + text).slice(-KEPT_OUTPUT);
    this.#settings.onOutput?.(text);
  };
}
