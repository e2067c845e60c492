import { setTimeout as sleep } from 'node:timers/promises';
import { heartbeat } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { errorCode, NoAnswerError, safeMessage } from '../../errors.ts';
import { advanceStep, type Checkpoint } from '../../incidents/advance.ts';
import type { Activities } from '../../incidents/contract.ts';
import { deliverNotices } from '../../incidents/notices.ts';
import { loadOutline } from '../../incidents/outline.ts';
import type { Services } from '../context.ts';
import { BUNDLE_FILE, TASK_QUEUE, type TemporalTarget } from './target.ts';

const HEARTBEAT_MS = 200;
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
  target: TemporalTarget,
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
  const connection = await NativeConnection.connect({ address: target.address }).catch(() => {
    throw new NoAnswerError(`Temporal at ${target.address} did not answer.`);
  });
  const worker = await Worker.create({
    connection,
    namespace: target.namespace,
    taskQueue: TASK_QUEUE,
    workflowBundle: { codePath: BUNDLE_FILE },
    activities: activitiesOf(services, checkpoint),
    // With the workflow's one-second heartbeat timeout, these hand a dead worker's steps on within seconds.
    stickyQueueScheduleToStartTimeout: '1s',
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    maxCachedWorkflows: 200,
    maxConcurrentActivityTaskExecutions: 500,
  });
  const ended = worker.run().then(() => connection.close());
  return {
    ended,
    async stop() {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      await Promise.race([ended.catch(() => {}), sleep(STOP_WITHIN_MS, undefined, { ref: false })]);
    },
  };
}

function activitiesOf(services: Services, checkpoint: Checkpoint | undefined): Activities {
  const inFlight = new Map<string, Promise<void>>();

  /** Temporal stores a failure's message and stack in plain text, so it is given neither. */
  function withhold(error: unknown): never {
    services.log.error(`An activity will be tried again. ${safeMessage(error)}`);
    const failure = ApplicationFailure.retryable('See the log of the worker.', errorCode(error) ?? 'Error');
    failure.stack = '';
    throw failure;
  }

  /** A busy worker can miss a heartbeat and be handed its own task again. The second joins the first. */
  async function alone(key: string, work: () => Promise<void>): Promise<void> {
    const running = inFlight.get(key) ?? work().finally(() => inFlight.delete(key));
    inFlight.set(key, running);
    const pulse = setInterval(heartbeat, HEARTBEAT_MS);
    await running.catch(withhold).finally(() => clearInterval(pulse));
  }

  return {
    loadOutline: (id) => loadOutline(services, id).catch(withhold),
    advanceStep: (id, step) => alone(`${id} ${step}`, () => advanceStep(services, id, step, checkpoint)),
    deliverNotices: (id) => alone(id, () => deliverNotices(services, id)),
  };
}
