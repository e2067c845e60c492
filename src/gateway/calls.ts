import type { Project } from '../config/project.ts';
import type { Adapter } from '../guard/adapters/adapter.ts';
import type { Attempt, Reported } from '../guard/attempt.ts';
import type { Cutoff } from '../guard/cutoff.ts';
import { RecordedError, RefusedError } from '../guard/errors.ts';
import { Guard } from '../guard/guard.ts';
import { type GuardOptions, onceEach } from '../guard/options.ts';
import { REPLAY_VARIABLE } from '../guard/replay/session.ts';
import { declared } from '../names.ts';
import type { TraceEvent } from '../policy/event.ts';
import { NOT_CAPTURED } from '../policy/event-builder.ts';
import { idempotencyKey } from '../policy/identity.ts';
import { UNDECLARED_READ } from '../policy/lookup.ts';
import type { ToolPolicy } from '../policy/policy.ts';
import { RecentMap } from '../recent-map.ts';
import { refusalOf } from './errors.ts';
import type { JobNames } from './job.ts';
import { type CallTrace, JobTraces } from './job-traces.ts';

const REMEMBERED_KEYS = 5000;

export interface CallsOptions extends Omit<GuardOptions, 'project'> {
  project: Project;
  /** The job of each call that names none. */
  workId?: string | undefined;
}

/** Sends a call, and answers the agent. */
export type Send = (cutoff: Cutoff) => Promise<Reported>;

/** What a replay answers in place of an upstream. A call that failed has no value. */
export interface Played {
  event: TraceEvent;
  value: unknown;
}

/**
 * The gateway's one guard. Each method makes one attempt through it, and throws a `GatewayError` if that is refused.
 * In a replay it sends nothing, and gives what was recorded.
 */
export class Calls {
  readonly isReplay = Calls.isReplay();
  /** The tools that no route names, which a replay lists as an MCP server's. */
  readonly mcpTools: string[];
  /** Says each thing once. */
  readonly warn: (message: string) => void;
  readonly #tools: Readonly<Record<string, ToolPolicy>>;
  readonly #agent: string;
  readonly #workId: string | undefined;
  readonly #guard: Guard;
  readonly #traces: JobTraces;
  /** For each write of a trace with no work id, the key of its first try. */
  readonly #firstKeys = new RecentMap<string>(REMEMBERED_KEYS);

  constructor({ project, workId, ...options }: CallsOptions) {
    const { agents, tools } = project.config;
    const upstreams = Object.values(agents).flatMap((agent) => Object.values(agent.upstreams));
    const routed = new Set(upstreams.flatMap(({ routes }) => Object.values(routes)));
    this.mcpTools = Object.keys(tools).filter((tool) => !routed.has(tool));
    this.#tools = tools;
    this.warn = onceEach(options);
    this.#agent = options.agent;
    this.#workId = workId;
    this.#guard = new Guard({ ...options, project: project.root });
    this.#traces = new JobTraces(options.agent);
  }

  static isReplay(): boolean {
    return Boolean(process.env[REPLAY_VARIABLE]);
  }

  policyOf(tool: string): ToolPolicy | undefined {
    return declared(this.#tools, tool);
  }

  /** An undeclared tool is a write. */
  isWrite(tool: string): boolean {
    return this.policyOf(tool)?.effect !== 'read';
  }

  /**
   * A write's idempotency key. With no work id, it holds within one trace. An undeclared tool has no identity.
   * @param ownKey The agent's own. A retry may be in a new trace, so only a work id is sure to outlast it.
   */
  keyFor(job: JobNames, tool: string, args: unknown, ownKey: string | undefined): string | undefined {
    const policy = this.policyOf(tool);
    if (policy?.effect !== 'write' || this.isReplay) return undefined;
    const named = job.workId ?? this.#workId;
    const workId = named ?? job.traceId;
    const key =
      workId && args !== NOT_CAPTURED && idempotencyKey(policy, { agent: this.#agent, tool, workId, args });
    if (key) return named ? key : this.#firstKeys.obtain(key, () => ownKey || key);
    const lack = workId ? 'its identity is not among the arguments that were read' : 'the call names no job';
    this.warn(`${tool} gets no idempotency key, because ${lack}.`);
    return undefined;
  }

  tool(
    job: JobNames,
    call: { name: string; args: unknown; key?: string | undefined },
    send: Send,
  ): Promise<Played | undefined> {
    const { name, args, key } = call;
    const act = { kind: 'tool', name, effect: this.isWrite(name) ? 'write' : 'read' } as const;
    // A caller must not be able to pass a write off as a read by the name that it gives.
    const stored = name === UNDECLARED_READ && !this.policyOf(name) ? `a write named ${name}` : name;
    return this.#carry(
      job,
      {
        call: { kind: 'tool', name: stored, args },
        act,
        idempotencyKey: key,
      },
      send,
    );
  }

  /** A call that the policy does not name, and that its protocol says is a read. */
  read(job: JobNames, send: Send): Promise<Played | undefined> {
    const name = UNDECLARED_READ;
    return this.#carry(
      job,
      {
        call: { kind: 'tool', name },
        act: { kind: 'tool', name, effect: 'read' },
      },
      send,
    );
  }

  model(job: JobNames, name: string, adapter: Adapter, send: Send): Promise<Played | undefined> {
    const { retry } = adapter;
    return this.#carry(
      job,
      {
        call: { kind: 'model', name },
        act: { kind: 'model' },
        adapter,
        retry,
      },
      send,
    );
  }

  /** A message that is no call can still say which prompt the agent runs, as it must while it is halted. */
  notePrompt({ promptVersion }: JobNames): void {
    if (promptVersion !== undefined) this.#guard.notePrompt(promptVersion);
  }

  /** Lets writes in flight end, delivers the events and gives the lease back. */
  close(): Promise<void> {
    return this.#guard.close();
  }

  async #carry(
    job: JobNames,
    about: Omit<Attempt<unknown>, 'perform'>,
    send: Send,
  ): Promise<Played | undefined> {
    const { workId = this.#workId, promptVersion, traceId } = job;
    const names = { workId, promptVersion, traceId, isUnnamed: !workId && !traceId };
    let trace: CallTrace | undefined;
    let event: TraceEvent | undefined;
    const attempt: Attempt<unknown> = {
      perform: (_context, _args, cutoff) => send(cutoff),
      isLeaf: true,
      onRecorded: (recorded) => void (event = recorded),
      ...about,
    };
    try {
      const value = await this.#guard.carry(
        names,
        (builder, emit, stored) => (trace = this.#traces.open(names, builder, emit, stored)),
        attempt,
      );
      return event && { event, value };
    } catch (error) {
      if (error instanceof RecordedError && event) return { event, value: undefined };
      throw error instanceof RefusedError ? refusalOf(error) : error;
    } finally {
      trace?.close();
    }
  }
}
