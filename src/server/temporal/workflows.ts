// All that a server asks of Temporal.
import {
  Client,
  Connection,
  isGrpcServiceError,
  ScheduleAlreadyRunning,
  type ScheduleOptions,
  WorkflowNotFoundError,
  type WorkflowOptions,
} from '@temporalio/client';
import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import { ATTRIBUTES, EARLIER_TASK_QUEUES, TASK_QUEUE } from '../../../workflows/names.ts';
import { RUN_PREFIX } from '../../store/reversals.ts';
import type { Addressee } from '../../store/signals.ts';
import type { TemporalTarget } from './target.ts';

const ANSWER_WITHIN_MS = 5000;
const INVALID_ARGUMENT = 3;
const KEYWORD = 2;
const RETENTION_SCHEDULE = 'firebreak-retention';

export function workflowIdOf({ id, runbook }: Addressee): string {
  return runbook === null ? id : `${id}/${runbook}`;
}

/** It connects on first use, so Temporal need not be up yet. */
export class Workflows {
  readonly #connection: Connection;
  readonly #client: Client;

  constructor({ namespace, ...target }: TemporalTarget) {
    this.#connection = Connection.lazy({ ...target, channelArgs: { 'grpc.max_reconnect_backoff_ms': 1000 } });
    this.#client = new Client({ connection: this.#connection, namespace });
  }

  /** Has a workflow read the store again, and starts it if there is none. */
  async signal(to: Addressee): Promise<void> {
    const send = (labels: Partial<WorkflowOptions>): Promise<unknown> =>
      this.#call(() =>
        this.#client.workflow.signalWithStart(workflowOf(to), {
          workflowId: workflowIdOf(to),
          taskQueue: TASK_QUEUE,
          args: [to.id],
          signal: 'changed',
          staticSummary: to.runbook ?? undefined,
          ...labels,
        }),
      );
    await send({ typedSearchAttributes: attributesOf(to) }).catch((error: unknown) => {
      // So answers a namespace that has not registered the attributes. An incident must run all the same.
      if (!isInvalid(error)) throw error;
      return send({});
    });
  }

  /** Temporal Cloud refuses this: there its own tools add them. */
  async registerAttributes(): Promise<void> {
    const { operatorService } = this.#connection;
    const { namespace } = this.#client.options;
    const { customAttributes } = await this.#call(() => operatorService.listSearchAttributes({ namespace }));
    const missing = Object.values(ATTRIBUTES).filter((name) => !(name in customAttributes));
    const searchAttributes = Object.fromEntries(missing.map((name) => [name, KEYWORD]));
    if (missing.length > 0)
      await this.#call(() => operatorService.addSearchAttributes({ namespace, searchAttributes }));
  }

  /** Ends the workflows that an earlier Firebreak left running, and gives the ids of today's. */
  endEarlierAndList(): Promise<Set<string>> {
    const queues = [TASK_QUEUE, ...EARLIER_TASK_QUEUES].map((queue) => `'${queue}'`).join();
    const query = `ExecutionStatus = 'Running' AND TaskQueue IN (${queues})`;
    return this.#call(async () => {
      const running = new Set<string>();
      for await (const { workflowId, runId, taskQueue } of this.#client.workflow.list({ query })) {
        if (taskQueue === TASK_QUEUE) running.add(workflowId);
        // The list may lag behind, and another server may be doing the same.
        else
          await this.#client.workflow
            .getHandle(workflowId, runId)
            .terminate('Firebreak was upgraded.')
            .catch(ignoreEnded);
      }
      return running;
    });
  }

  /** Makes or updates the Schedule that applies retention, and has it run now. */
  scheduleRetention(everyMs: number): Promise<void> {
    const options = {
      spec: { intervals: [{ every: Math.ceil(everyMs / 1000) * 1000 }] },
      action: {
        type: 'startWorkflow',
        workflowType: 'retention',
        workflowId: 'retention',
        taskQueue: TASK_QUEUE,
      },
      policies: { overlap: 'SKIP' },
    } satisfies Partial<ScheduleOptions>;
    const { schedule } = this.#client;
    return this.#call(async () => {
      try {
        await schedule.create({
          scheduleId: RETENTION_SCHEDULE,
          ...options,
          state: { triggerImmediately: true },
        });
      } catch (error) {
        if (!(error instanceof ScheduleAlreadyRunning)) throw error;
        const handle = schedule.getHandle(RETENTION_SCHEDULE);
        await handle.update(({ state }) => ({ ...options, state }));
        // Somebody who has paused it in Temporal wants nothing deleted.
        if (!(await handle.describe()).state.paused) await handle.trigger('BUFFER_ONE');
      }
    });
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  #call<T>(request: () => Promise<T>): Promise<T> {
    return this.#connection.withDeadline(Date.now() + ANSWER_WITHIN_MS, request);
  }
}

function workflowOf({ id, runbook }: Addressee): 'incident' | 'reversal' | 'purge' {
  if (runbook !== null) return 'incident';
  return id.startsWith(RUN_PREFIX) ? 'reversal' : 'purge';
}

function attributesOf({ id, runbook }: Addressee): SearchAttributePair[] {
  if (runbook === null) return [];
  return Object.entries({
    [ATTRIBUTES.incident]: id,
    [ATTRIBUTES.runbook]: runbook,
    [ATTRIBUTES.state]: 'open',
  }).map(([name, value]) => ({ key: defineSearchAttributeKey(name, 'KEYWORD'), value }));
}

function isInvalid(error: unknown): boolean {
  const cause = error instanceof Error ? error.cause : undefined;
  return isGrpcServiceError(cause) && cause.code.valueOf() === INVALID_ARGUMENT;
}

function ignoreEnded(error: unknown): void {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}
