import { AsyncLocalStorage } from 'node:async_hooks';
import { parseOrThrow } from '../config/problems.ts';
import { loadPolicy } from '../config/policy-config.ts';
import { statePath } from '../config/project-folder.ts';
import { scalarText } from '../data.ts';
import { EventBuilder, type Job } from '../policy/event-builder.ts';
import { type Act, isWrite } from '../policy/halt.ts';
import { idempotencyKey as keyOfWrite } from '../policy/identity.ts';
import { Name, suggest } from '../names.ts';
import { UNDECLARED } from '../policy/lookup.ts';
import { thisProcess } from '../pods/pid-space.ts';
import type { Ask } from './adapters/adapter.ts';
import { type ModelMiddleware, modelMiddleware } from './adapters/ai-sdk.ts';
import { StepWatch } from './adapters/ai-sdk-steps.ts';
import { type Fetch, modelFetch } from './adapters/fetch.ts';
import { asDeclared, type Attempt } from './attempt.ts';
import type {
  CallOptions,
  Guarded,
  GuardedTool,
  ModelOptions,
  Returned,
  RunContext,
  RunOptions,
  Tool,
  ToolContext,
  ToolOptions,
} from './calls.ts';
import { Capture } from './capture.ts';
import { Claimant } from './claims/claimant.ts';
import { ServerClaims } from './claims/server-claims.ts';
import { codeOfError, RecordedError } from './errors.ts';
import { Lease } from './lease.ts';
import { LiveCaller } from './live.ts';
import {
  checkedToolOptions,
  type GuardOptions,
  keyringOf,
  leaseWaitOf,
  MAX_RETRIES,
  newReplicaName,
  onceEach,
  serverOf,
} from './options.ts';
import { PromptsInUse } from './prompts.ts';
import type { ReplayedAgent, Player } from './replay/player.ts';
import { Replayer } from './replay/replayer.ts';
import { currentSession, playerOf, type ReplaySession, sessionOfProcess } from './replay/session.ts';
import type { Scope } from './scope.ts';
import { ServerClock } from './server-clock.ts';
import { fileSink, serverSink, type Sink } from './sinks.ts';
import { ToolShape } from './streams/tool-shape.ts';
import { Trace } from './trace.ts';

const NO_JOB: Job = { work_id: undefined, prompt_version: undefined };

/** The library inside an agent: halt check, claim, idempotency key, capture and replay. */
export class Guard {
  readonly #agent: string;
  readonly #self: ReplayedAgent;
  readonly #builder: EventBuilder;
  readonly #capture: Capture;
  readonly #lease: Lease | undefined;
  readonly #claimant: Claimant;
  readonly #processSession = sessionOfProcess();
  readonly #scope = new AsyncLocalStorage<Scope>();
  readonly #live: LiveCaller;
  readonly #replayer = new Replayer(this.#scope);
  readonly #prompts = new PromptsInUse();
  readonly #steps = new StepWatch(
    () => this.#scope.getStore(),
    (message) => this.#warn(message),
  );
  readonly #warn: (message: string) => void;
  #unnamedCalls = 0;

  /** @param sink Takes the events in place of the server or the file. */
  constructor(options: GuardOptions, sink?: Sink) {
    const agent = parseOrThrow(Name, options.agent, 'agent');
    const project = loadPolicy(options.project);
    const server = this.#session ? undefined : serverOf(options);
    const waitMs = leaseWaitOf(options);
    this.#agent = agent;
    this.#warn = onceEach(options);
    const keyring = keyringOf(project, !server && !this.#processSession, this.#warn);

    this.#self = { agent, policy: project.config, keyring };
    this.#builder = new EventBuilder(project.config, keyring, agent);
    // A policy that names no agent has chosen to keep nothing of any run.
    if (Object.keys(project.config.agents).length > 0)
      this.#warnIfUndeclared('agents', agent, 'its input and output are not kept');
    const file = options.file ?? (process.env.FIREBREAK_EVENTS || statePath(project, 'events.jsonl'));
    const clock = new ServerClock();
    const toServer = server && !sink && !options.file ? serverSink(server, agent, clock) : undefined;
    this.#capture = new Capture(sink ?? toServer ?? fileSink(file), this.#warn);

    const { lease: mode = 'enforce', whenUnreachable = 'stop' } = options;
    const replica = newReplicaName();
    if (server && mode !== 'none') {
      const release = this.#builder.version(options.release ?? process.env.AGENT_RELEASE);
      this.#lease = new Lease(
        server,
        { agent, replica, process: thisProcess(), mode, whenUnreachable, release },
        this.#warn,
        () => ({
          ...this.#prompts.report(),
          unnamedCalls: this.#unnamedCalls || undefined,
          capture: toServer && { keyId: keyring.ids[0] ?? null, ...this.#capture.backlog },
        }),
        clock,
      );
    }
    this.#claimant = new Claimant({
      self: { agent, replica },
      keyring,
      server: server && new ServerClaims(server, { agent, replica }, this.#warn),
      folder: statePath(project, 'claims'),
      isObserving: mode === 'observe',
      waitMs,
      warn: this.#warn,
    });
    this.#live = new LiveCaller(this.#scope, this.#lease, this.#claimant, waitMs, this.#warn);
  }

  /** Records one job as one trace. In a replay, `body` is handed the recorded input and prompt version. */
  async run<Input, Output>(
    options: RunOptions<Input>,
    body: (input: Input, context: RunContext) => Promise<Output>,
  ): Promise<Output> {
    const player = playerOf(this.#session, this.#self) ?? this.#scope.getStore()?.player;
    const workId = scalarText(options.workId);
    const ownVersion = scalarText(options.promptVersion);
    const promptVersion = player ? player.promptVersion(ownVersion) : ownVersion;
    const input = player ? asDeclared<Input>(player.input(options.input)) : options.input;
    const job = player ? player.job : this.#builder.job({ workId, promptVersion });
    const scope = this.#newScope(player, job, workId, options.signal);
    const isReported = this.#lease && !player && promptVersion !== undefined;
    const endUse = isReported ? this.#prompts.run(job.prompt_version) : undefined;
    this.#steps.start();
    try {
      return await this.#attempt(scope, {
        call: { kind: 'run', name: this.#agent, args: input },
        act: { kind: 'run' },
        perform: () => body(input, { traceId: scope.trace.id, promptVersion }),
      });
    } finally {
      endUse?.();
    }
  }

  /** Records one call to a model: its version, its token counts and which tools it asked for, but no text. */
  model<Output>(
    name: string,
    call: (context: Pick<ToolContext, 'signal'>) => PromiseLike<Output>,
    { rebuild }: ModelOptions<Output> = {},
  ): Promise<Output> {
    return this.#ask(name, call, { rebuild });
  }

  /** Records and replays a model of the Vercel AI SDK: `wrapLanguageModel({ model, middleware: guard.modelMiddleware() })`. */
  modelMiddleware(): ModelMiddleware {
    return modelMiddleware(this.#askForAdapter);
  }

  /**
   * Records and replays OpenAI's or Anthropic's client: `new OpenAI({ fetch: guard.modelFetch() })`.
   * @param send Makes the real requests. Default: the global `fetch`.
   */
  modelFetch(send: Fetch = (input, init) => fetch(input, init)): Fetch {
    return modelFetch(this.#askForAdapter, send);
  }

  /** Wraps a tool. Each attempt is checked against the halt and recorded; one that streams, when its stream ends. */
  tool<Args, Result extends AsyncIterable<unknown>>(
    name: string,
    tool: (args: Args, context: ToolContext) => Result,
    options?: ToolOptions,
  ): GuardedTool<Args, Returned<Result>>;
  tool<Args, Result>(
    name: string,
    tool: (args: Args, context: ToolContext) => Result | Promise<Result>,
    options?: ToolOptions,
  ): GuardedTool<Args, Promise<Result>>;
  tool(
    name: string,
    tool: (args: unknown, context: ToolContext) => unknown,
    options: ToolOptions = {},
  ): GuardedTool<unknown, unknown> {
    const { timeoutMs, retries = 0 } = checkedToolOptions(name, options);
    this.#warnIfUndeclared('tools', name, 'it counts as a write and none of its fields is kept');
    const act: Act = { kind: 'tool', name, effect: this.#builder.effectOf(name) };
    const shape = new ToolShape(tool);
    const perform: Attempt<unknown>['perform'] = (context, args) => shape.note(tool(args, context));
    return (args: unknown, caller?: CallOptions) => {
      const scope = this.#currentScope();
      const idempotencyKey =
        isWrite(act) && !scope.player ? this.#keyFor(name, args, scope.workId) : undefined;
      const call = { kind: 'tool', name, args } as const;
      const tryFrom = (retry = 0): Promise<unknown> => {
        const tried = this.#attempt(scope, { call, act, perform, caller, idempotencyKey, timeoutMs, retry });
        return retry < retries
          ? tried.catch((error: unknown) =>
              codeOfError(error, act) === 'timeout' ? tryFrom(retry + 1) : tried,
            )
          : tried;
      };
      return shape.give(tryFrom);
    };
  }

  /** Wraps each tool of a set under its own name. */
  tools<Tools extends Record<string, Tool>>(
    tools: Tools,
    options: { [Name in keyof Tools]?: ToolOptions } = {},
  ): Guarded<Tools> {
    const guarded = Object.entries(tools).map(([name, tool]) => [
      name,
      this.tool(name, tool.bind(tools), options[name]),
    ]);
    return asDeclared(Object.fromEntries(guarded));
  }

  /** For the gateway, whose calls have no enclosing function: one attempt, in the trace that `open` makes for it. */
  carry<Result>(
    from: Pick<RunOptions<unknown>, 'workId' | 'promptVersion' | 'signal'> & { isUnnamed: boolean },
    open: (...parts: ConstructorParameters<typeof Trace>) => Trace,
    attempt: Attempt<Result>,
  ): Promise<Result> {
    const { workId, promptVersion, signal } = from;
    const player = playerOf(this.#session, this.#self);
    const trace = player
      ? open(player.builder, player.emit, player.job)
      : open(this.#builder, (event) => this.#capture.add(event), this.#builder.job(from));
    if (from.isUnnamed) this.#unnamedCalls++;
    const scope = { trace, parent: undefined, workId, signal, cutoff: undefined, player };
    if (!this.#lease || promptVersion === undefined) return this.#attempt(scope, attempt);
    const endUse = this.#prompts.run(trace.job.prompt_version);
    return this.#attempt(scope, attempt).finally(endUse);
  }

  /** For the gateway: a message that is no call has named this prompt version. */
  notePrompt(version: string): void {
    if (this.#lease) this.#prompts.run(this.#builder.version(version))();
  }

  /** Says that this replica now uses this prompt version and no other. An idle replica needs this to prove a rollback. */
  reportPrompt(version: string): void {
    this.#prompts.switchTo(this.#builder.version(version));
  }

  /**
   * Lets writes in flight end, delivers buffered events and gives the lease back. From then on, a guard that had a
   * lease refuses every call. A held lease keeps the process alive until then.
   */
  async close(): Promise<void> {
    this.#steps.stop();
    if (this.#lease) this.#claimant.stopWaiting();
    await this.#lease?.windDown();
    await Promise.all([this.#claimant.close(), this.#capture.close()]);
    await this.#lease?.giveBack();
  }

  get #session(): ReplaySession | undefined {
    return currentSession() ?? this.#processSession;
  }

  #currentScope(): Scope {
    const scope = this.#scope.getStore();
    const player = playerOf(this.#session, this.#self);
    if (scope && (!player || scope.player === player)) return scope;
    // A queue or an emitter can lose a call's context. During a replay, such a call must not go live.
    return this.#replayer.runOf(player) ?? this.#newScope(player, NO_JOB);
  }

  #newScope(player: Player | undefined, job: Job, workId?: string, signal?: AbortSignal): Scope {
    const trace = player
      ? new Trace(player.builder, player.emit, job)
      : new Trace(this.#builder, (event) => this.#capture.add(event), job);
    return { trace, parent: undefined, workId, signal, cutoff: undefined, player };
  }

  #warnIfUndeclared(table: 'agents' | 'tools', name: string, consequence: string): void {
    const known = this.#self.policy[table];
    if (Object.hasOwn(known, name)) return;
    const hint = suggest(name, Object.keys(known));
    this.#warn(`${name} is not among the \`${table}\` of firebreak.yaml, so ${consequence}. ${hint}`);
  }

  #keyFor(tool: string, args: unknown, workId: string | undefined): string | undefined {
    const key = workId && keyOfWrite(this.#builder.tool(tool), { agent: this.#agent, tool, workId, args });
    if (key) return key;
    const lack = workId ? 'an identity field is missing from its arguments' : 'the run has no `workId`';
    this.#warn(`${tool} gets no idempotency key, because ${lack}.`);
    return undefined;
  }

  #ask<Output>(
    name: unknown,
    call: (context: Pick<ToolContext, 'signal'>) => PromiseLike<Output>,
    how: Pick<Attempt<Output>, 'rebuild' | 'adapter' | 'retry'>,
  ): Promise<Output> {
    const scope = this.#currentScope();
    this.#steps.onGuardedCall(scope);
    return this.#attempt(scope, {
      call: { kind: 'model', name: scope.player?.pinnedModel ?? scalarText(name) ?? UNDECLARED },
      act: { kind: 'model' },
      perform: async (context) => call(context),
      ...how,
    });
  }

  /** A client does not know a recorded failure for one that it would try again, so a replay does that for it. */
  readonly #askForAdapter: Ask = (name, call, adapter) =>
    this.#ask(name, call, { adapter, retry: Math.min(adapter.retry, MAX_RETRIES) }).catch(
      (error: unknown) => {
        if (!(error instanceof RecordedError && error.wasRetried)) throw error;
        return this.#askForAdapter(name, call, { ...adapter, retry: adapter.retry + 1 });
      },
    );

  #attempt<Result>(scope: Scope, attempt: Attempt<Result>): Promise<Result> {
    return scope.player
      ? this.#replayer.attempt(scope, scope.player, attempt)
      : this.#live.attempt(scope, attempt);
  }
}

/** Makes the guard for one agent. */
export function createGuard(options: GuardOptions): Guard {
  return new Guard(options);
}
