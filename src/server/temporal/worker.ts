import { setTimeout as sleep } from 'node:timers/promises';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { TASK_QUEUE } from '../../../workflows/names.ts';
import { NoAnswerError } from '../../errors.ts';
import type { Services } from '../../incidents/services.ts';
import type { Checkpoint } from '../../incidents/steps/step-record.ts';
import { freeAddress } from '../../pods/listen.ts';
import { activitiesOf } from './activities.ts';
import { BUNDLE_FILE, type TemporalTarget } from './target.ts';

const STOP_WITHIN_MS = 3000;

export interface WorkerOptions {
  /** Where to serve the metrics. Default: any free port of the loopback. */
  host?: string;
  port?: number;
  checkpoint?: Checkpoint;
}

export interface RunningWorker {
  metricsUrl: string;
  /** Rejects if the worker dies by itself. */
  ended: Promise<void>;
  /** A step that is still applying after a few seconds is cut off, and recovered as after a crash. */
  stop(): Promise<void>;
}

/** A process has one runtime, however many workers it starts. */
let installed: Promise<string> | undefined;

export async function startWorker(
  services: Services,
  { namespace, ...address }: TemporalTarget,
  options: WorkerOptions = {},
): Promise<RunningWorker> {
  const metricsUrl = await (installed ??= installRuntime(services, options));
  const connection = await NativeConnection.connect(address).catch(() => {
    throw new NoAnswerError(`Temporal at ${address.address} did not answer.`);
  });
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue: TASK_QUEUE,
    workflowBundle: { codePath: BUNDLE_FILE },
    activities: activitiesOf(services, options.checkpoint),
    // A dead worker's step and its incident each wait this long, after the activity's heartbeat has timed out.
    stickyQueueScheduleToStartTimeout: '500ms',
    // Each activity sets its own pace of heartbeats, and none is held back for longer than this.
    maxHeartbeatThrottleInterval: '500ms',
    maxCachedWorkflows: 500,
    // A workflow task's clock starts when it is taken. In a storm, a worker that takes many finishes none.
    maxConcurrentWorkflowTaskExecutions: 4,
    maxConcurrentWorkflowTaskPolls: 4,
    // Each halt that is in force takes one.
    maxConcurrentActivityTaskExecutions: 10_000,
  });
  const ended = worker.run().then(() => connection.close());
  return {
    metricsUrl,
    ended,
    async stop() {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      await Promise.race([ended.catch(() => {}), sleep(STOP_WITHIN_MS, undefined, { ref: false })]);
    },
  };
}

async function installRuntime(
  { log }: Services,
  { host = '127.0.0.1', port = 0 }: WorkerOptions,
): Promise<string> {
  const bindAddress = await freeAddress(host, port);
  Runtime.install({
    shutdownSignals: [],
    // The SDK's metadata can hold errors and payloads, so only its own sentence is logged.
    logger: new DefaultLogger('ERROR', ({ message }) => log.error({ source: 'temporal' }, message)),
    telemetryOptions: {
      logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} },
      metrics: {
        prometheus: {
          bindAddress,
          useSecondsForDurations: true,
          unitSuffix: true,
          countersTotalSuffix: true,
        },
      },
    },
  });
  return `http://${bindAddress}/metrics`;
}
