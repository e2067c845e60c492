import { setTimeout as sleep } from 'node:timers/promises';
import { heartbeat } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { errorCode, NoAnswerError, safeMessage } from '../../errors.ts';
import { advanceHalts, advanceStep, type Checkpoint } from '../../incidents/advance.ts';
import type { Activities } from '../../incidents/contract.ts';
import { deliverNotices } from '../../incidents/notices.ts';
import { loadOutline } from '../../incidents/outline.ts';
import type { Services } from '../context.ts';
import { governanceActivities } from './governance.ts';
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
  const advance = oneAtATime((id, step) => advanceStep(services, id, step, checkpoint));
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
  services.hints.on('decided', haltAtOnce);
  return {
    ended,
    async stop() {
      services.hints.off('decided', haltAtOnce);
      if (worker.getState() === 'RUNNING') worker.shutdown();
      await Promise.race([ended.catch(() => {}), sleep(STOP_WITHIN_MS, undefined, { ref: false })]);
    },
  };
}

/** A busy worker can miss a heartbeat and be handed its own task again. The second call joins the first. */
function oneAtATime(work: (...ids: string[]) => Promise<void>): (...ids: string[]) => Promise<void> {
  const inFlight = new Map<string, Promise<void>>();
  return (...ids) => {
    const key = ids.join(' ');
    const running = inFlight.get(key) ?? work(...ids).finally(() => inFlight.delete(key));
    inFlight.set(key, running);
    return running;
  };
}

function activitiesOf(services: Services, advance: Activities['advanceStep']): Activities {
  const deliver = oneAtATime((id) => deliverNotices(services, id));

  /** Temporal stores a failure's message and stack in plain text, so it is given neither. */
  function withhold(error: unknown): never {
    services.log.error(`An activity will be tried again. ${safeMessage(error)}`);
    const failure = ApplicationFailure.retryable('See the log of the worker.', errorCode(error) ?? 'Error');
    failure.stack = '';
    throw failure;
  }

  async function withPulse(running: Promise<void>): Promise<void> {
    const pulse = setInterval(heartbeat, HEARTBEAT_MS);
    await running.catch(withhold).finally(() => clearInterval(pulse));
  }

  return {
    ...governanceActivities(services, withhold),
    loadOutline: (id) => loadOutline(services, id).catch(withhold),
    advanceStep: (id, step) => withPulse(advance(id, step)),
    deliverNotices: (id) => withPulse(deliver(id)),
  };
}
