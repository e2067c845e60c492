import { setTimeout as sleep } from 'node:timers/promises';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { NoAnswerError, safeMessage } from '../../errors.ts';
import { advanceHalts } from '../../incidents/advance.ts';
import type { Checkpoint } from '../../incidents/step-pass.ts';
import type { Services } from '../context.ts';
import { activitiesOf, advancerOf, HEARTBEAT_MS } from './activities.ts';
import { BUNDLE_FILE, TASK_QUEUE, type TemporalTarget } from './target.ts';

const STOP_WITHIN_MS = 3000;

export interface RunningWorker {
  /** Rejects if the worker dies by itself. */
  ended: Promise<void>;
  /** A step that is still applying after a few seconds is cut off, and recovered as after a crash. */
  stop(): Promise<void>;
}

let isRuntimeInstalled = false;

export async function startWorker(
  services: Services,
  { namespace, ...options }: TemporalTarget,
  checkpoint?: Checkpoint,
): Promise<RunningWorker> {
  if (!isRuntimeInstalled) {
    Runtime.install({
      shutdownSignals: [],
      // The SDK's metadata can hold errors and payloads, so only its own sentence is logged.
      logger: new DefaultLogger('ERROR', ({ message }) =>
        services.log.error({ source: 'temporal' }, message),
      ),
      telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
    });
    isRuntimeInstalled = true;
  }
  const connection = await NativeConnection.connect(options).catch(() => {
    throw new NoAnswerError(`Temporal at ${options.address} did not answer.`);
  });
  const advance = advancerOf(services, checkpoint);
  const worker = await Worker.create({
    connection,
    namespace,
    taskQueue: TASK_QUEUE,
    workflowBundle: { codePath: BUNDLE_FILE },
    activities: activitiesOf(services, advance),
    // With the workflow's one-second heartbeat timeout, these hand a dead worker's steps on within seconds.
    stickyQueueScheduleToStartTimeout: '1s',
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    maxCachedWorkflows: 200,
    // A workflow task's short clock starts when it is taken. In a storm, a worker that takes many finishes none.
    maxConcurrentWorkflowTaskExecutions: 4,
    maxConcurrentWorkflowTaskPolls: 4,
    maxConcurrentActivityTaskExecutions: 500,
  });
  const ended = worker.run().then(() => connection.close());

  // A halt waits for nobody, not even for Temporal. If this fails, the workflow still gets to the step.
  const haltAtOnce = (id: string): void =>
    void advanceHalts(services, id, (step) => advance(id, step)).catch((error: unknown) =>
      services.log.error({ incident: id }, `A halt is left to its workflow. ${safeMessage(error)}`),
    );
  services.bus.on('decided', haltAtOnce);
  return {
    ended,
    async stop() {
      services.bus.off('decided', haltAtOnce);
      if (worker.getState() === 'RUNNING') worker.shutdown();
      await Promise.race([ended.catch(() => {}), sleep(STOP_WITHIN_MS, undefined, { ref: false })]);
    },
  };
}
