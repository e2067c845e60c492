import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { requestOf } from '../../stubs/request.ts';
import type { Job } from '../chaos/command-agent.ts';
import { claimsSuccess } from '../chaos/history.ts';
import { DEFAULT_SETTLE_MS, deliverRequest, deliverToolCall } from '../chaos/jobs/deliveries.ts';
import type { McpClient } from '../chaos/jobs/mcp-client.ts';
import type { SealedCommand } from '../chaos/network/sealed-command.ts';
import type { PodEnding, PodEnvironment } from '../chaos/pod.ts';
import { howItFails } from '../chaos/search/inconclusive.ts';
import type { Receiver } from '../chaos/transports/transport.ts';
import { isRecord, jsonOrText } from '../data.ts';
import { InputError } from '../errors.ts';
import type { OnOutput } from '../pods/child.ts';
import { expand } from '../template.ts';
import type { DrillAgent } from './agent-file.ts';
import { withValue } from './references.ts';

const POLL_MS = 50;
const MAX_FIRST_FAILURES = 3;

const Taken = z.object({ job: z.looseObject({ id: z.string() }) });
type QueuedJob = z.infer<typeof Taken>['job'];

/** One process of an agent that is handed its jobs. */
export interface FedProcess {
  command: SealedCommand;
  env: PodEnvironment;
  /** The queue, as this pod would call it. */
  queue: Receiver;
  mcp: McpClient | undefined;
  onOutput: OnOutput | undefined;
  /** Fires when the process has ended. */
  ended: AbortSignal;
  /** Fires when it is to be given no more jobs. */
  draining: AbortSignal;
}

/** Takes jobs from the queue for an agent that does not poll, and delivers each as a scenario's `job` is. */
export class JobFeeder {
  readonly #agent: DrillAgent;
  readonly #template: Job;
  /** Those whose pod was killed. They are delivered again before any other. */
  readonly #unfinished: QueuedJob[] = [];
  #firstFailures = 0;
  #hasSucceeded = false;

  constructor(agent: DrillAgent, template: Job) {
    this.#agent = agent;
    this.#template = template;
  }

  /** Hands one process a job at a time, until it ends or is drained. */
  async feed(process: FedProcess): Promise<void> {
    const { ended, draining, queue, mcp } = process;
    const gone = new Promise<undefined>((resolve) =>
      ended.addEventListener('abort', () => resolve(undefined)),
    );
    (await this.#connect(process))?.destroy();
    await Promise.race([mcp?.open(), gone]);
    while (!ended.aborted && !draining.aborted) {
      const job = this.#unfinished.shift() ?? Taken.safeParse(post(queue, '/next')).data?.job;
      if (!job) {
        await sleep(POLL_MS);
        continue;
      }
      const answer = await Promise.race([this.#deliver(job, process), gone]);
      // A connection closes a moment before its process is known to have ended.
      if (answer && !claimsSuccess({ ending: answer })) await Promise.race([sleep(POLL_MS), gone]);
      if (!answer || (ended.aborted && !claimsSuccess({ ending: answer })))
        return void this.#unfinished.push(job);
      await Promise.race([this.#settle(process), gone]);
      this.#note(answer);
      post(queue, `/done/${job.id}`);
    }
  }

  async #deliver(queued: QueuedJob, process: FedProcess): Promise<PodEnding | undefined> {
    const { command, mcp, onOutput } = process;
    const env = { ...process.env, RUN_ID: queued.id };
    const job = filled(this.#template, queued);
    if ('tool' in job) return mcp && deliverToolCall(job, mcp, env);
    if ('command' in job) {
      const argv = job.command.map((word) => expand(word, env));
      return command.sandbox.start({ argv, cwd: this.#agent.cwd, env, onOutput }).ended;
    }
    const socket = await this.#connect(process);
    return socket && deliverRequest(job, socket, env);
  }

  async #connect({ command, ended, draining }: FedProcess): Promise<Socket | undefined> {
    const { ready, startsForEachJob } = this.#agent;
    if (!ready || startsForEachJob) return undefined;
    for (; !ended.aborted && !draining.aborted; await sleep(POLL_MS)) {
      const socket = await command.sandbox.connect(ready.port);
      if (socket) return socket;
    }
    return undefined;
  }

  async #settle({ command }: FedProcess): Promise<void> {
    const { settle = 'request' in this.#template ? DEFAULT_SETTLE_MS : 0 } = this.#agent;
    const over = new AbortController();
    await command.network.traffic.quiet(() => settle, over.signal);
    over.abort();
  }

  /** Later on, a job may well fail: a halt refuses it. */
  #note(ending: PodEnding): void {
    this.#hasSucceeded ||= claimsSuccess({ ending });
    if (this.#hasSucceeded || ++this.#firstFailures < MAX_FIRST_FAILURES) return;
    throw new InputError(
      `${this.#agent.name} ${howItFails(ending)}, for each of its first ${MAX_FIRST_FAILURES} jobs. Add --show-output to see what it prints.`,
    );
  }
}

function post(queue: Receiver, target: string): unknown {
  const outcome = queue(requestOf('POST', target, {}, new Uint8Array()));
  return outcome.kind === 'reply' ? jsonOrText(outcome.reply.text) : undefined;
}

/** Fills in each `$(job.x)`. A field of the queue's job also replaces the one of that name in `body` or `args`. */
function filled(template: Job, job: QueuedJob): Job {
  const { id: _id, ...fields } = job;
  const withFields = (data: unknown): unknown => {
    const given = withValue(data, { job });
    if (!isRecord(given)) return given;
    return { ...given, ...Object.fromEntries(Object.entries(fields).filter(([name]) => name in given)) };
  };
  const parts = Object.entries(template).map(([key, part]) => [
    key,
    key === 'body' || key === 'args' ? withFields(part) : withValue(part, { job }),
  ]);
  return Object.fromEntries(parts);
}
