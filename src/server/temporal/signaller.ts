import { Client, Connection, type WorkflowOptions } from '@temporalio/client';
import { TASK_QUEUE, type TemporalTarget } from './target.ts';

const SIGNAL_WITHIN_MS = 5000;

export interface Signaller {
  /** Has a workflow look at the store again, and starts it if there is none. */
  lookAgain(type: string, options: Omit<WorkflowOptions, 'taskQueue'> & { args: string[] }): Promise<unknown>;
  close(): Promise<void>;
}

/** It connects on first use, so Temporal need not be up yet. */
export function openSignaller({ namespace, ...target }: TemporalTarget): Signaller {
  const connection = Connection.lazy({ ...target, channelArgs: { 'grpc.max_reconnect_backoff_ms': 1000 } });
  const { workflow } = new Client({ connection, namespace });
  return {
    lookAgain: (type, options) =>
      connection.withDeadline(Date.now() + SIGNAL_WITHIN_MS, () =>
        workflow.signalWithStart(type, { ...options, taskQueue: TASK_QUEUE, signal: 'lookAgain' }),
      ),
    close: () => connection.close(),
  };
}
