import { join } from 'node:path';
import { AGENT_TRACE_KEY, type TracePlatform, tracePlatform } from '../../stubs/traces.ts';
import { mustSucceed } from './command-agent.ts';
import { Engine, type CallingPod } from './engine.ts';
import { claimsSuccess, type History, type PodEnding, type Replayed, wasCutOff } from './history.ts';
import { type BlockedHost, mergeBlocked } from './network/blocked.ts';
import type { Pod, PodEnvironment } from './pod.ts';
import { podEnvironment, recordingIn } from './pod-environment.ts';
import { distinctWrites, readIfThere, recordingsIn, writesIn } from './recordings.ts';
import { RunFolders } from './run-folders.ts';
import type { Scenario, ScenarioService } from './scenario.ts';
import type { Schedule } from './schedule.ts';
import { SecretWatch } from './secrets.ts';
import type { PodSpec, Runtime } from './stages/stage.ts';
import { asMistake } from './thrown.ts';
import { tamperWithTraces } from './trace-tampering.ts';
import { heldClaimsIn } from './claims.ts';

export const MAX_CALLS = 1000;
export const MAX_OUTPUT_MIB = 64;

export interface RunSettings {
  /** A folder that does not exist yet. */
  folder: string;
  onOutput?: ((text: string) => void) | undefined;
}

/** One copy of the agent, through all its restarts. */
interface Replica {
  emptyDir: () => string;
  volumeDir: () => string;
  replay?: PodSpec['replay'];
}

/** An agent's work, once, under one schedule. */
export class Run {
  readonly #scenario: Scenario;
  readonly #runtime: Runtime;
  readonly #onOutput: RunSettings['onOutput'];
  readonly #folders: RunFolders;
  readonly #secrets: SecretWatch;
  readonly #traces: TracePlatform | undefined;
  readonly #services: Record<string, ScenarioService>;
  readonly #engine: Engine;
  readonly #live = new Map<Pod, PodEnvironment>();
  readonly #otherReplicas: Promise<unknown>[] = [];
  #blocked: BlockedHost[] = [];
  #halting: Promise<unknown> | undefined;
  #cutOff: PodEnding | undefined;
  #podCount = 0;
  #outputChars = 0;

  constructor(scenario: Scenario, runtime: Runtime, schedule: Schedule, { folder, onOutput }: RunSettings) {
    const { traces, secrets } = scenario;
    this.#scenario = scenario;
    this.#runtime = runtime;
    this.#onOutput = onOutput;
    this.#folders = new RunFolders(folder);
    this.#secrets = new SecretWatch(secrets);
    this.#traces = traces && tracePlatform(traces.agentMay);
    this.#services = {
      ...scenario.services(),
      ...(this.#traces && { traces: { ...this.#traces, env: traces?.env } }),
    };
    this.#engine = new Engine(this.#services, schedule, runtime.now);
  }

  async perform(): Promise<History> {
    try {
      await this.#reset();
      const replica = this.#newReplica();
      const history = this.#engine.history(await this.#deliver(replica));
      const verified = await this.#verify(replica, history);
      const blocked = this.#blocked;
      const traces = this.#traces && { appended: { ...this.#traces.appended }, kept: this.#traces.kept() };
      const claims = this.#folders.isUsed ? heldClaimsIn(join(replica.volumeDir(), 'claims')) : undefined;
      const replays = await this.#replayRecordings(replica);
      if (this.#engine.mistake) throw asMistake(this.#engine.mistake, 'A stub, or `halt`,');
      return { claims, traces, replays, verified, blocked, leaks: this.#secrets.leaks, ...history };
    } finally {
      this.#folders.remove();
      this.#scenario.tidy?.();
    }
  }

  async #reset(): Promise<void> {
    const { agent } = this.#scenario;
    if (agent.kind !== 'command' || !agent.reset) return;
    mustSucceed(agent.file, 'agent.reset', await this.#runInstead(agent.reset, {}));
  }

  /** A run that had to be stopped has left the world halfway, and is not verified. */
  async #verify(replica: Replica, history: History): Promise<boolean | undefined> {
    const { agent } = this.#scenario;
    if (agent.kind !== 'command' || !agent.verify || this.#cutOff) return undefined;
    const env = {
      ...this.#environmentOf(replica),
      AGENT_SUCCEEDED: String(claimsSuccess(history, this.#scenario)),
    };
    return claimsSuccess({ ending: await this.#runInstead(agent.verify, env) });
  }

  /** Runs one of the scenario's other commands in a pod of its own, with no stubs. */
  async #runInstead(command: string[], env: PodEnvironment): Promise<PodEnding> {
    const onOutput = (text: string): void => this.#onOutput?.(text);
    const pod = await this.#runtime.launch({ command, env, services: [], onOutput, onMistake() {} });
    return pod.ended;
  }

  /** Delivers the work until it is acknowledged: a kill at `end` has it delivered again. */
  async #deliver(replica: Replica): Promise<PodEnding> {
    for (;;) {
      const ending = await this.#keepRunning(replica);
      while (this.#otherReplicas.length > 0) await this.#otherReplicas.shift();
      await this.#engine.commitLate();
      if (this.#cutOff) return this.#cutOff;
      let isKilled = false;
      const kill: CallingPod['kill'] = ({ wipeEmptyDir }) => {
        isKilled = true;
        if (wipeEmptyDir) replica.emptyDir = this.#folders.reserve();
      };
      this.#engine.reachEnd({ name: 'end', kill });
      if (!isKilled) return ending;
    }
  }

  /** Starts a new pod after each kill, until one ends by itself. */
  async #keepRunning(replica: Replica): Promise<PodEnding> {
    for (;;) {
      if (this.#cutOff) return this.#cutOff;
      const ending = await this.#liveOnce(replica);
      await this.#halting;
      if (ending && wasCutOff(ending)) this.#stop(ending);
      if (ending) return ending;
    }
  }

  /** One pod's life. It gives nothing if a fault killed it. */
  async #liveOnce(replica: Replica): Promise<PodEnding | undefined> {
    let isKilled = false;
    const sender: CallingPod = {
      name: `pod-${++this.#podCount}`,
      kill: ({ wipeEmptyDir }) => {
        isKilled = true;
        if (wipeEmptyDir) replica.emptyDir = this.#folders.reserve();
        pod.kill();
      },
      overtake: () => this.#overtake(pod, replica),
      halt: this.#scenario.halt && (() => this.#halt()),
      deleteTraces: this.#traces && tamperWithTraces.bind(undefined, this.#traces),
    };
    const env = this.#environmentOf(replica);
    const pod = await this.#runtime.launch({
      env,
      replay: replica.replay,
      services: Object.entries(this.#services).map(([name, service]) => ({
        name,
        env: service.env,
        origin: service.origin,
        serve: service.serve?.bind(service),
        scheme: service.scheme,
        receive: (request) => {
          if (this.#engine.calls.length >= MAX_CALLS) this.#stop({ kind: 'flooded', with: 'calls' });
          if (isKilled || this.#cutOff) return { kind: 'hold' };
          this.#secrets.sawRequest(name, request);
          const outcome = this.#engine.receive(name, request, sender);
          if (this.#engine.mistake) this.#stop({ kind: 'killed' });
          return outcome;
        },
      })),
      owesRetry: () => this.#engine.owesRetry(sender.name),
      onStranger: (origin, request) => {
        this.#secrets.sawRequest(origin, request);
        return undefined;
      },
      onBlocked: (hosts) => (this.#blocked = mergeBlocked([...this.#blocked, ...hosts])),
      onOutput: (text) => this.#hear(text),
      isOutputRead: this.#onOutput !== undefined || this.#secrets.isWatching,
      onMistake: (error) => this.#abandon(error),
    });
    this.#live.set(pod, env);
    if (this.#cutOff) pod.kill();
    const ending = await pod.ended;
    this.#live.delete(pod);
    return isKilled ? undefined : ending;
  }

  #overtake(frozen: Pod, { volumeDir }: Replica): void {
    frozen.freeze();
    const cancel = this.#runtime.after(this.#runtime.maxFreezeMs, () => frozen.thaw());
    const second = async (): Promise<void> => {
      // A halt at the same site is injected just after this fault, and is in place before the copy starts.
      await Promise.resolve().then(() => this.#halting);
      await this.#keepRunning({ emptyDir: this.#folders.reserve(), volumeDir });
      cancel();
      frozen.thaw();
    };
    this.#otherReplicas.push(second().catch((error: unknown) => this.#abandon(error)));
  }

  /** An operator reaches the pods that are there now, and none that starts later. */
  async #halt(): Promise<void> {
    const pods = [...this.#live];
    const haltEach = async (): Promise<void> => {
      for (const [pod, env] of pods) await this.#scenario.halt?.(env, pod);
    };
    await (this.#halting = haltEach().catch((error: unknown) => this.#abandon(error)));
  }

  async #replayRecordings({ volumeDir }: Replica): Promise<Replayed[]> {
    if (!this.#folders.isUsed || this.#cutOff) return [];
    const text = readIfThere(recordingIn(volumeDir(), this.#scenario.recording));
    this.#secrets.saw(text, 'the recording');
    this.#engine.disarm();
    const replays: Replayed[] = [];
    for (const recording of recordingsIn(text)) {
      const plan = { recording, sandbox: this.#folders.reserve()() };
      const committed = this.#engine.ledger.length;
      for (let time = 0; time < 2; time++) {
        await this.#keepRunning({
          ...this.#newReplica(),
          replay: { plan, folder: this.#folders.reserve()() },
        });
      }
      replays.push({
        liveWrites: this.#engine.ledger.slice(committed).map(({ service, route }) => `${service} ${route}`),
        recordedWrites: distinctWrites(recording),
        sandboxWrites: writesIn(plan.sandbox),
      });
    }
    return replays;
  }

  #newReplica(): Replica {
    return { emptyDir: this.#folders.reserve(), volumeDir: this.#folders.reserve() };
  }

  #environmentOf({ emptyDir, volumeDir }: Replica): PodEnvironment {
    const { traces, recording } = this.#scenario;
    const given = { ...this.#secrets.markers, ...(traces && { [traces.keyEnv]: AGENT_TRACE_KEY }) };
    return podEnvironment(given, { runId: this.#runtime.runId, emptyDir, volumeDir, recording });
  }

  #hear(text: string): void {
    this.#secrets.sawOutput(text);
    this.#onOutput?.(text);
    this.#outputChars += text.length;
    if (this.#outputChars > MAX_OUTPUT_MIB * 2 ** 20) this.#stop({ kind: 'flooded', with: 'output' });
  }

  #abandon(mistake: unknown): void {
    this.#engine.mistake ??= mistake;
    this.#stop({ kind: 'killed' });
  }

  #stop(ending: PodEnding): void {
    this.#cutOff ??= ending;
    for (const pod of this.#live.keys()) pod.kill();
  }
}
