import { AsyncLocalStorage } from 'node:async_hooks';
import { parseOrThrow } from '../config/problems.ts';
import { loadProject, statePath } from '../config/project.ts';
import { scalarText } from '../policy/data.ts';
import { EventBuilder, type Job } from '../policy/event-builder.ts';
import { type Act, isWrite } from '../policy/halt.ts';
import { idempotencyKey } from '../policy/identity.ts';
import { Name, suggest } from '../policy/names.ts';
import { UNDECLARED } from '../policy/rulebook.ts';
import { asDeclared, type Attempt, perform } from './attempt.ts';
import type {
  Guarded,
  ModelOptions,
  RunContext,
  RunOptions,
  Tool,
  ToolContext,
  ToolOptions,
} from './calls.ts';
import { Capture } from './capture.ts';
import { codeOfError, RefusedError } from './errors.ts';
import { Lease } from './lease.ts';
import {
  checkedToolOptions,
  type GuardOptions,
  keyringOf,
  newReplicaName,
  onceEach,
  serverOf,
} from './options.ts';
import type { Cast, Player } from './replay/player.ts';
import { currentSession, type ReplaySession, sessionOfProcess } from './replay/session.ts';
import { fileSink, serverSink, type Sink } from './sinks.ts';
import { type Ending, Span, Trace } from './trace.ts';
import { readAnswer } from './wires.ts';

const NO_JOB: Job = { work_id: undefined, prompt_version: undefined };
const OK: Ending = { code: 'ok' };

/** Where a call is made from. */
interface Scope {
  trace: Trace;
  parent: Span | undefined;
  workId: string | undefined;
  /** Set in a replay. */
  player: Player | undefined;
  /** Inside a read tool that a replay is calling for real. */
  isLiveRead?: boolean;
}

/** The library inside an agent: halt check, idempotency key, capture and replay. */
export class Guard {
  readonly #agent: string;
  readonly #cast: Cast;
  readonly #builder: EventBuilder;
  readonly #capture: Capture;
  readonly #lease: Lease | undefined;
  readonly #processSession = sessionOfProcess();
  readonly #scope = new AsyncLocalStorage<Scope>();
  /** The runs that are being replayed now. */
  readonly #replayed: Scope[] = [];
  readonly #warn: (message: string) => void;

  /** @param sink Takes the events in place of the server or the file. */
  constructor(options: GuardOptions, sink?: Sink) {
    const agent = parseOrThrow(Name, options.agent, 'agent');
    const project = loadProject(options.project);
    const server = this.#session ? undefined : serverOf(options);
    this.#agent = agent;
    this.#warn = onceEach(options);
    const keyring = keyringOf(project, !server && !this.#processSession, this.#warn);

    this.#cast = { agent, policy: project.config, keyring };
    this.#builder = new EventBuilder(project.config, keyring, agent);
    // A policy that names no agent has chosen to keep nothing of any run.
    if (Object.keys(project.config.agents).length > 0)
      this.#warnIfUndeclared('agents', agent, 'its input and output are not kept');
    const file = options.file ?? (process.env.FIREBREAK_EVENTS || statePath(project, 'events.jsonl'));
    const toServer = server && !sink && !options.file ? serverSink(server, agent) : undefined;
    this.#capture = new Capture(sink ?? toServer ?? fileSink(file), this.#warn);

    const { lease: mode = 'enforce', whenUnreachable = 'stop' } = options;
    if (server && mode !== 'none') {
      const release = this.#builder.version(options.release ?? process.env.AGENT_RELEASE);
      this.#lease = new Lease(
        server,
        { agent, replica: newReplicaName(), mode, whenUnreachable, release },
        this.#warn,
        () => toServer && { keyId: keyring.ids[0] ?? null, ...this.#capture.backlog },
      );
    }
  }

  /** Records one job as one trace. In a replay, `body` is handed the recorded input and prompt version. */
  async run<Input, Output>(
    options: RunOptions<Input>,
    body: (input: Input, context: RunContext) => Promise<Output>,
  ): Promise<Output> {
    const player = this.#session?.playerFor(this.#cast) ?? this.#scope.getStore()?.player;
    const workId = scalarText(options.workId);
    const ownVersion = scalarText(options.promptVersion);
    const promptVersion = player ? player.promptVersion(ownVersion) : ownVersion;
    if (!player && promptVersion !== undefined) this.reportPrompt(promptVersion);
    const input = player ? asDeclared<Input>(player.input(options.input)) : options.input;
    const scope = this.#newScope(
      player,
      player ? player.job : this.#builder.job({ workId, promptVersion }),
      workId,
    );
    return this.#attempt(scope, {
      call: { kind: 'run', name: this.#agent, args: input },
      act: { kind: 'run' },
      perform: () => body(input, { traceId: scope.trace.id, promptVersion }),
    });
  }

  /** Records one call to a model: its version, its token counts and which tools it asked for, but no text. */
  model<Output>(
    name: string,
    call: (context: Pick<ToolContext, 'signal'>) => PromiseLike<Output>,
    { rebuild }: ModelOptions<Output> = {},
  ): Promise<Output> {
    const scope = this.#currentScope();
    return this.#attempt(scope, {
      call: { kind: 'model', name: scope.player?.pinnedModel ?? scalarText(name) ?? UNDECLARED },
      act: { kind: 'model' },
      perform: async (context) => call(context),
      rebuild,
    });
  }

  /** Wraps a tool. Each attempt is checked against the halt and recorded. */
  tool<Args, Result>(
    name: string,
    tool: (args: Args, context: ToolContext) => Result | Promise<Result>,
    options: ToolOptions = {},
  ): (args: Args) => Promise<Result> {
    const { timeoutMs, retries = 0 } = checkedToolOptions(name, options);
    this.#warnIfUndeclared('tools', name, 'it counts as a write and none of its fields is kept');
    const act: Act = { kind: 'tool', name, effect: this.#builder.effectOf(name) };
    const performTool: Attempt<Result>['perform'] = (context, args) => tool(asDeclared<Args>(args), context);
    return (args) => {
      const scope = this.#currentScope();
      const key = isWrite(act) && !scope.player ? this.#keyFor(name, args, scope.workId) : undefined;
      const call = { kind: 'tool', name, args } as const;
      const tryFrom = (retry: number): Promise<Result> => {
        const tried = this.#attempt(scope, {
          call,
          act,
          perform: performTool,
          idempotencyKey: key,
          timeoutMs,
          retry,
        });
        return retry < retries
          ? tried.catch((error: unknown) =>
              codeOfError(error, act) === 'timeout' ? tryFrom(retry + 1) : tried,
            )
          : tried;
      };
      return tryFrom(0);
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

  /** Says which prompt version this replica now uses. `run` does so too; an idle replica needs this. */
  reportPrompt(version: string): void {
    this.#lease?.reportPrompt(this.#builder.version(version));
  }

  /**
   * Lets writes in flight end, delivers buffered events and gives the lease back. From then on, a guard that had a
   * lease refuses every call. A held lease keeps the process alive until then.
   */
  async close(): Promise<void> {
    await this.#lease?.windDown();
    await this.#capture.close();
    await this.#lease?.giveBack();
  }

  get #session(): ReplaySession | undefined {
    return currentSession() ?? this.#processSession;
  }

  #currentScope(): Scope {
    const scope = this.#scope.getStore();
    const player = this.#session?.playerFor(this.#cast);
    if (scope && (!player || scope.player === player)) return scope;
    // A queue or an emitter can lose a call's context. During a replay, such a call must not go live.
    const replayed = this.#replayed.findLast((run) => !player || run.player === player);
    return replayed ?? this.#newScope(player, NO_JOB, undefined);
  }

  #newScope(player: Player | undefined, job: Job, workId: string | undefined): Scope {
    const trace = player
      ? new Trace(player.builder, player.emit, job)
      : new Trace(this.#builder, (event) => this.#capture.add(event), job);
    return { trace, parent: undefined, workId, player };
  }

  #warnIfUndeclared(table: 'agents' | 'tools', name: string, consequence: string): void {
    const known = this.#cast.policy[table];
    if (Object.hasOwn(known, name)) return;
    const hint = suggest(name, Object.keys(known));
    this.#warn(`${name} is not among the \`${table}\` of firebreak.yaml, so ${consequence}. ${hint}`);
  }

  #keyFor(tool: string, args: unknown, workId: string | undefined): string | undefined {
    const key =
      workId && idempotencyKey(this.#builder.tool(tool), { agent: this.#agent, tool, workId, args });
    if (key) return key;
    const lack = workId ? 'an identity field is missing from its arguments' : 'the run has no `workId`';
    this.#warn(`${tool} gets no idempotency key, because ${lack}.`);
    return undefined;
  }

  #attempt<Result>(scope: Scope, attempt: Attempt<Result>): Promise<Result> {
    return scope.player ? this.#replay(scope, scope.player, attempt) : this.#goLive(scope, attempt);
  }

  async #goLive<Result>({ trace, parent, workId }: Scope, attempt: Attempt<Result>): Promise<Result> {
    const { call, act } = attempt;
    const span = new Span(trace, parent, call, attempt.retry);
    const lease = this.#lease;
    if (lease) await lease.ready;
    if (lease && !lease.allows(act)) {
      span.end({ code: 'denied', refused: 'halt' });
      throw new RefusedError('halt');
    }
    if (act.kind === 'run' || isWrite(act)) span.announce();
    const controller = new AbortController();
    const unwatch = lease?.watch(act, controller);
    let result: Result;
    try {
      const inside = { trace, parent: span, workId, player: undefined };
      result = await this.#scope.run(inside, perform, attempt, call.args, controller);
    } catch (error) {
      // A tool that was cut off may still have taken effect, which is what `timeout` means.
      const isCutOff = act.kind === 'tool' && controller.signal.aborted;
      span.end({ code: isCutOff ? 'timeout' : codeOfError(error, act) });
      throw error;
    } finally {
      unwatch?.();
    }
    if (act.kind === 'model') span.end(OK, undefined, readAnswer(result, attempt.rebuild !== undefined));
    else if (act.kind === 'run' || this.#builder.codeOfResult(call.name, result) === 'ok')
      span.end(OK, result);
    else span.end({ code: 'failed', returned_failure: true }, result);
    return result;
  }

  /** The run's own body is the only thing that this performs, unless the replay asks for live reads or a live model. */
  async #replay<Result>(scope: Scope, player: Player, attempt: Attempt<Result>): Promise<Result> {
    const { call, act } = attempt;
    if (scope.isLiveRead && !isWrite(act)) return perform(attempt, call.args, new AbortController());
    const span = new Span(scope.trace, scope.parent, call, attempt.retry);
    const inside = { ...scope, parent: span, isLiveRead: act.kind === 'tool' };
    const live = async (args: unknown): Promise<Result> =>
      this.#scope.run(inside, perform, attempt, args, new AbortController());
    try {
      if (scope.isLiveRead) throw new RefusedError('replay-write');
      if (act.kind === 'run') this.#replayed.push(inside);
      const { ending, result, answer } = await player.play(span.call, { ...attempt, live });
      span.end(ending, result, answer);
      return asDeclared<Result>(result);
    } catch (error) {
      const refused = act.kind !== 'run' && error instanceof RefusedError ? error.refusal : undefined;
      span.end({ code: codeOfError(error, act), refused });
      throw error;
    } finally {
      if (act.kind === 'run') this.#replayed.splice(this.#replayed.indexOf(inside), 1);
    }
  }
}

/** Makes the guard for one agent. */
export function createGuard(options: GuardOptions): Guard {
  return new Guard(options);
}
