import { AsyncLocalStorage } from 'node:async_hooks';
import { parseOrThrow } from '../config/problems.ts';
import { loadProject, statePath } from '../config/project.ts';
import { loadKeyring } from '../config/pseudonym-keys.ts';
import { EventBuilder, type RawCall } from '../policy/event-builder.ts';
import type { Act } from '../policy/halt.ts';
import { idempotencyKey } from '../policy/identity.ts';
import { keepingPseudonyms } from '../policy/keyring.ts';
import { Name } from '../policy/names.ts';
import { Capture, fileSink, serverSink } from './capture.ts';
import { codeOfError, RefusedError } from './errors.ts';
import { Lease } from './lease.ts';
import { type GuardOptions, newReplicaName, onceEach, serverOf } from './options.ts';
import { replayScope, type ReplaySession, sessionOfProcess } from './replay/session.ts';
import { standIns } from './replay/stand-ins.ts';
import { Trace } from './trace.ts';

const MAX_RETRIES = 3;

/** What the guard hands a tool on each attempt. */
export interface ToolContext {
  /** Fires when the attempt times out, or a halt covers it. */
  signal: AbortSignal;
  /** For a write in a run that has a `workId`. Send it as the `Idempotency-Key` header. */
  idempotencyKey: string | undefined;
}

export interface ToolOptions {
  /** How long one attempt may take. Default: no limit. */
  timeoutMs?: number;
  /** Further attempts after a timeout, up to 3. Default: 0. Set it on a write only if the service honours the key. */
  retries?: number;
}

export interface RunOptions<Input> {
  input: Input;
  /** The caller's id for this job, the same when it is delivered again. */
  workId?: string;
  promptVersion?: string;
}

interface Scope {
  trace: Trace;
  parentId?: string;
  workId?: string | undefined;
  promptVersion?: string | undefined;
}

/** The library inside an agent: halt check, idempotency key, capture and replay. */
export class Guard {
  readonly #agent: string;
  readonly #builder: EventBuilder;
  readonly #replayBuilder: EventBuilder;
  readonly #capture: Capture;
  readonly #lease: Lease | undefined;
  readonly #processReplay = sessionOfProcess();
  readonly #scope = new AsyncLocalStorage<Scope>();
  readonly #warn: (message: string) => void;

  constructor(options: GuardOptions) {
    const agent = parseOrThrow(Name, options.agent, 'agent');
    const project = loadProject(options.project);
    const server = this.#replay ? undefined : serverOf(options);
    const keyring = loadKeyring(project, { generate: !server });
    this.#agent = agent;
    this.#warn = onceEach(options);
    if (keyring.isEmpty)
      this.#warn('There is no pseudonym key, so pseudonyms are dropped. Set `pseudonymKeys`.');

    this.#builder = new EventBuilder(project.config, keyring, agent);
    this.#replayBuilder = new EventBuilder(project.config, keepingPseudonyms(keyring), agent);
    const file = options.file ?? statePath(project, 'events.jsonl');
    this.#capture = new Capture(
      server && !options.file ? serverSink(server, agent) : fileSink(file),
      this.#warn,
    );

    const { lease: mode = 'enforce', whenUnreachable = 'stop' } = options;
    if (server && mode !== 'none') {
      const release = this.#builder.version(options.release ?? process.env.AGENT_RELEASE);
      this.#lease = new Lease(
        server,
        { agent, replica: newReplicaName(), mode, whenUnreachable, release },
        this.#warn,
      );
    }
  }

  /** Records one job as one trace. In a replay, `body` is handed the recorded input. */
  run<Input, Output>(options: RunOptions<Input>, body: (input: Input) => Promise<Output>): Promise<Output> {
    const recorded = this.#replay?.run;
    const input = recorded ? asRecorded<Input>(standIns(recorded.args)) : options.input;
    const workId = recorded ? recorded.work_id : options.workId;
    const promptVersion = recorded ? recorded.prompt_version : options.promptVersion;
    if (!recorded && promptVersion !== undefined) this.reportPrompt(promptVersion);
    return this.#scope.run({ trace: this.#newTrace(), workId, promptVersion }, () =>
      this.#attempt({ kind: 'run', name: this.#agent, args: input }, {}, () => body(input)),
    );
  }

  /** Records one call to a model. Nothing that is sent or received is stored. */
  model<Output>(
    name: string,
    call: (context: Pick<ToolContext, 'signal'>) => Promise<Output>,
  ): Promise<Output> {
    return this.#attempt({ kind: 'model', name }, {}, (signal) => call({ signal }));
  }

  /** Wraps a tool. Each attempt is checked against the halt and recorded. */
  tool<Args, Result>(
    name: string,
    tool: (args: Args, context: ToolContext) => Result | Promise<Result>,
    { timeoutMs, retries = 0 }: ToolOptions = {},
  ): (args: Args) => Promise<Result> {
    const lastRetry = Math.min(retries, MAX_RETRIES);
    return async (args) => {
      const key = this.#keyFor(name, args);
      for (let retry = 0; ; retry++) {
        try {
          return await this.#attempt({ kind: 'tool', name, args }, { timeoutMs, retry }, async (signal) =>
            tool(args, { signal, idempotencyKey: key }),
          );
        } catch (error) {
          if (retry >= lastRetry || codeOfError(error) !== 'timeout') throw error;
        }
      }
    };
  }

  /** Says which prompt version this replica now uses. `run` does so too; an idle replica needs this. */
  reportPrompt(version: string): void {
    this.#lease?.reportPrompt(this.#builder.version(version));
  }

  /** Delivers buffered events and gives the lease back. A held lease keeps the process alive until then. */
  async close(): Promise<void> {
    await Promise.all([this.#capture.flush(), this.#lease?.close()]);
  }

  get #replay(): ReplaySession | undefined {
    return replayScope.getStore() ?? this.#processReplay;
  }

  #newTrace(): Trace {
    const replay = this.#replay;
    if (replay) return new Trace(this.#replayBuilder, replay.emit);
    return new Trace(this.#builder, (event) => this.#capture.add(event));
  }

  #keyFor(tool: string, args: unknown): string | undefined {
    if (this.#replay || this.#builder.effectOf(tool) === 'read') return undefined;
    const workId = this.#scope.getStore()?.workId;
    const key =
      workId && idempotencyKey(this.#builder.tool(tool), { agent: this.#agent, tool, workId, args });
    if (key) return key;
    const lack = workId ? 'an identity field is missing from its arguments' : 'the run has no `workId`';
    this.#warn(`${tool} gets no idempotency key, because ${lack}.`);
    return undefined;
  }

  async #attempt<Result>(
    call: RawCall,
    { timeoutMs, retry }: { timeoutMs?: number | undefined; retry?: number },
    live: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const scope = this.#scope.getStore() ?? { trace: this.#newTrace() };
    const span = scope.trace.begin(
      { ...call, workId: scope.workId, promptVersion: scope.promptVersion },
      scope.parentId,
    );
    const replay = this.#replay;
    const lease = replay ? undefined : this.#lease;
    const act: Act =
      call.kind === 'tool'
        ? { kind: 'tool', name: call.name, effect: this.#builder.effectOf(call.name) }
        : { kind: call.kind };
    const attempt = new AbortController();
    let hasStarted = false;
    let unwatch: (() => void) | undefined;
    try {
      let result: Result;
      if (replay && call.kind !== 'run') {
        result = asRecorded<Result>(replay.answer(span.call));
      } else {
        if (lease) await lease.ready;
        if (lease && !lease.allows(act)) throw new RefusedError('halt');
        hasStarted = true;
        unwatch = lease?.watch(act, attempt);
        const running = this.#scope.run({ ...scope, parentId: span.id }, live, attempt.signal);
        result = await (timeoutMs === undefined ? running : withTimeout(running, timeoutMs, attempt));
      }
      const code = call.kind === 'tool' ? this.#builder.codeOfResult(call.name, result) : 'ok';
      span.end({ code, retry_count: retry }, result);
      return result;
    } catch (error) {
      const refused = !hasStarted && error instanceof RefusedError ? error.refusal : undefined;
      // A tool that was cut off may still have taken effect, which is what `timeout` means.
      const code = call.kind === 'tool' && attempt.signal.aborted ? 'timeout' : codeOfError(error);
      span.end({ code, retry_count: retry, refused });
      throw error;
    } finally {
      unwatch?.();
    }
  }
}

/** Makes the guard for one agent. */
export function createGuard(options: GuardOptions): Guard {
  return new Guard(options);
}

/** Gives up on time even if the tool ignores its signal. */
function withTimeout<Result>(
  running: Promise<Result>,
  timeoutMs: number,
  attempt: AbortController,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      const error = new DOMException(`No answer within ${timeoutMs} ms.`, 'TimeoutError');
      attempt.abort(error);
      reject(error);
    }, timeoutMs);
    void running.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** A recording holds what the policy kept of a value. That this is enough is the policy's claim, not the checker's. */
// oxlint-disable-next-line typescript/no-unnecessary-type-parameters
function asRecorded<T>(standIn: unknown): T {
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion
  return standIn as T;
}
