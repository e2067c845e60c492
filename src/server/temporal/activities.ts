import { heartbeat } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { errorCode, safeMessage } from '../../errors.ts';
import { advanceStep } from '../../incidents/advance.ts';
import type { Activities } from '../../incidents/contract.ts';
import { deliverNotices } from '../../incidents/notices.ts';
import { loadOutline } from '../../incidents/outline.ts';
import { purgingWith } from '../../incidents/purging.ts';
import type { Services } from '../../incidents/services.ts';
import type { Checkpoint } from '../../incidents/step-pass.ts';
import type { GovernanceActivities } from '../../purges/contract.ts';
import { passIfDue } from '../../purges/pass.ts';
import { expire, RETENTION_EVERY_MS } from '../../purges/retention.ts';

export const HEARTBEAT_MS = 200;

type Work = (...ids: string[]) => Promise<void>;

/** Advances a step, for the workflow or without it. */
export function advancerOf(services: Services, checkpoint?: Checkpoint): Activities['advanceStep'] {
  return oneAtATime((id, step) => advanceStep(services, id, step, checkpoint));
}

/** All that the workflows can ask of a worker. */
export function activitiesOf(
  services: Services,
  advance: Activities['advanceStep'],
): Activities & GovernanceActivities {
  const deliver = oneAtATime((id) => deliverNotices(services, id));
  const purging = purgingWith(services);
  const retentionEveryMs = Math.min(RETENTION_EVERY_MS, ...Object.values(services.project.config.retention));

  /** Temporal stores a failure's message and stack in plain text, so it is given neither. */
  function withhold(error: unknown): never {
    services.log.error(`An activity will be tried again. ${safeMessage(error)}`);
    const failure = ApplicationFailure.retryable('See the log of the worker.', errorCode(error) ?? 'Error');
    failure.stack = '';
    throw failure;
  }

  function withPulse<T>(running: Promise<T>): Promise<T> {
    const pulse = setInterval(heartbeat, HEARTBEAT_MS);
    return running.catch(withhold).finally(() => clearInterval(pulse));
  }

  return {
    loadOutline: (id) => loadOutline(services, id).catch(withhold),
    advanceStep: (id, step) => withPulse(advance(id, step)),
    deliverNotices: (id) => withPulse(deliver(id)),
    passPurge: (id) => withPulse(passIfDue(purging, id)),
    applyRetention: () => withPulse(expire(purging).then(() => retentionEveryMs)),
  };
}

/** A busy worker can miss a heartbeat and be handed its own task again. The second call joins the first. */
function oneAtATime(work: Work): Work {
  const inFlight = new Map<string, Promise<void>>();
  return (...ids) => {
    const key = ids.join(' ');
    const running = inFlight.get(key) ?? work(...ids).finally(() => inFlight.delete(key));
    inFlight.set(key, running);
    return running;
  };
}
