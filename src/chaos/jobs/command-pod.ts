import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Exit } from '../../pods/child.ts';
import type { Launch, PodProcess, Sandbox } from '../../pods/sandbox/sandbox.ts';
import type { RunClock } from '../../pods/time/index.ts';
import { expand } from '../../template.ts';
import { formatDuration } from '../../wording.ts';
import type { CommandAgent, Job } from '../command-agent.ts';
import type { Clock, Traffic } from '../network/traffic.ts';
import type { Pod, PodEnding, PodEnvironment } from '../pod.ts';
import { DEFAULT_SETTLE_MS, deliverRequest, deliverToolCall } from './deliveries.ts';
import { McpClient } from './mcp-client.ts';
import { type Phase, stallIn } from './stalls.ts';

/** A retry may wait out a back-off, or a `Retry-After`, that is longer than any pause of a clean run. */
const SETTLES_BEFORE_RETRY = 5;
const POLL_MS = 15;

export interface CommandPodSettings extends Pick<
  CommandAgent,
  'command' | 'cwd' | 'ready' | 'job' | 'settleMs'
> {
  sandbox: Sandbox;
  traffic: Traffic;
  clock: Clock & Pick<RunClock, 'start'>;
  env: PodEnvironment;
  timeoutMs: number;
  onOutput: (text: string) => void;
  /** Whether a fault has failed one of this pod's calls, and it has not made that call again. */
  owesRetry(): boolean;
}

/** One life of a command: it is started, handed its job if it has one, and watched until that is done. */
export class CommandPod implements Pod {
  readonly ended: Promise<PodEnding>;
  readonly #settings: CommandPodSettings;
  readonly #processes: PodProcess[] = [];
  readonly #over = new AbortController();
  #phase: Phase = 'running';
  #end: (ending: PodEnding | Promise<PodEnding>) => void = () => {};
  #freezes = 0;
  #stopClock: (() => void) | undefined;
  #whileFrozen: { thawed: Promise<void>; thaw(): void } | undefined;

  constructor(settings: CommandPodSettings) {
    this.#settings = settings;
    this.ended = new Promise<PodEnding>((resolve, reject) => {
      this.#end = (ending) => {
        this.#over.abort();
        this.#stopClock?.();
        resolve(ending);
      };
      this.#startClock();
      this.#work().then(this.#end, reject);
    }).finally(() => this.kill());
  }

  kill(): void {
    this.#end({ kind: 'killed' });
    for (const process of this.#processes.splice(0)) process.kill();
  }

  freeze(): void {
    this.#stopClock?.();
    this.#freezes++;
    let thaw = (): void => {};
    this.#whileFrozen ??= { thawed: new Promise((resolve) => (thaw = resolve)), thaw };
    const { traffic, clock } = this.#settings;
    const frozen = this.#processes.map(async (process) => process.freeze());
    traffic.signalled = clock.during(Promise.all(frozen)).then(() => {});
  }

  thaw(): void {
    if (!this.#whileFrozen || this.#over.signal.aborted) return;
    this.#whileFrozen.thaw();
    this.#whileFrozen = undefined;
    this.#startClock();
    for (const process of this.#processes) process.thaw();
  }

  async exec(argv: readonly string[]): Promise<Exit> {
    return this.#over.signal.aborted ? { kind: 'killed' } : this.#start(argv).ended;
  }

  async #work(): Promise<PodEnding> {
    const { command, ready, job, sandbox, clock, onOutput } = this.#settings;
    // On this machine's network, the job would go to whatever has the port already.
    if (ready && !sandbox.hasOwnNetwork && (await sandbox.connect(ready.port)))
      return this.#stall('port-taken');
    const mcp =
      job && 'tool' in job && new McpClient((line) => clock.during(Promise.resolve(agent.write(line))));
    const agent: PodProcess = this.#start(command, {
      hasInput: Boolean(mcp),
      onOutput(text, stream) {
        onOutput(text);
        if (mcp && stream === 'stdout') mcp.read(text);
      },
    });
    const early = agent.ended.then((exit) => this.#endedEarly(exit));
    const begun = await clock.during(Promise.race([this.#begin(mcp || undefined), early]));
    if ('kind' in begun) return begun;
    this.#phase = job ? 'answering' : 'running';
    if (!job) return agent.ended;
    const answer = await this.#deliver(job, begun, agent);
    this.#phase = 'settling';
    await Promise.race([this.#settle(job, answer), agent.ended]);
    return answer;
  }

  /** Waits until the agent can take a job. */
  async #begin(mcp: McpClient | undefined): Promise<{ socket?: Socket; mcp?: McpClient }> {
    const { ready } = this.#settings;
    const socket = ready && (await this.#connect(ready.port));
    if (mcp) this.#phase = 'greeting';
    await mcp?.open();
    return { socket, mcp };
  }

  async #connect(port: number): Promise<Socket | undefined> {
    this.#phase = 'opening-port';
    for (; !this.#over.signal.aborted; await sleep(POLL_MS)) {
      const socket = await this.#settings.sandbox.connect(port);
      if (socket) return socket;
    }
    return undefined;
  }

  async #deliver(
    job: Job,
    { socket, mcp }: { socket?: Socket; mcp?: McpClient },
    agent: PodProcess,
  ): Promise<PodEnding> {
    const { env } = this.#settings;
    if ('request' in job && socket) return deliverRequest(job, socket, env);
    socket?.resetAndDestroy();
    if ('tool' in job && mcp) {
      const died = agent.ended.then((): PodEnding => ({
        kind: 'gave-up',
        how: `ends without answering ${job.tool}`,
      }));
      return Promise.race([deliverToolCall(job, mcp, env), died]);
    }
    return 'command' in job ? this.exec(job.command) : { kind: 'killed' };
  }

  /** A service may answer first and work afterwards. */
  async #settle(job: Job, answer: PodEnding): Promise<void> {
    const { traffic, settleMs = 'request' in job ? DEFAULT_SETTLE_MS : 0 } = this.#settings;
    if (settleMs === 0) return;
    const hasAccepted = answer.kind === 'exited' && answer.code === 0;
    const forMs = (): number =>
      settleMs * (hasAccepted && this.#settings.owesRetry() ? SETTLES_BEFORE_RETRY : 1);
    // A pod that is frozen makes no calls either.
    for (let freezes = -1; freezes !== this.#freezes;) {
      await this.#whileFrozen?.thawed;
      freezes = this.#freezes;
      await traffic.quiet(forMs, this.#over.signal);
    }
  }

  #start(argv: readonly string[], more: Partial<Launch> = {}): PodProcess {
    const { sandbox, clock, cwd, env, onOutput } = this.#settings;
    const process = clock.start(sandbox, {
      argv: argv.map((word) => expand(word, env)),
      cwd,
      env,
      onOutput,
      ...more,
    });
    this.#processes.push(process);
    return process;
  }

  /** To end on a call that a fault failed is to give up. Otherwise the agent never got as far as its job. */
  #endedEarly(exit: Exit): PodEnding {
    if (exit.kind === 'not-started' || this.#phase === 'running') return exit;
    if (this.#settings.owesRetry()) return { kind: 'gave-up', how: 'ends before it takes its job' };
    return stallIn(this.#phase, { ...this.#settings, until: exit });
  }

  #startClock(): void {
    const { clock, timeoutMs } = this.#settings;
    this.#stopClock = clock.after(timeoutMs, () => this.#end(this.#stall(this.#phase)));
  }

  async #stall(phase: Phase): Promise<PodEnding> {
    const { sandbox, timeoutMs } = this.#settings;
    const openPorts = phase === 'opening-port' ? await sandbox.openPorts() : [];
    return stallIn(phase, { ...this.#settings, openPorts, until: formatDuration(timeoutMs) });
  }
}
