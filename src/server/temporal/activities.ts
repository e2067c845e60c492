// What a worker does for the workflows. The work itself is in `incidents` and `purges`; here it meets Temporal.
import { setTimeout as sleep } from 'node:timers/promises';
import { activityInfo, cancellationSignal, heartbeat, metricMeter } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import type { Activities, Position, StepKey } from '../../../workflows/contract.ts';
import { backOffMs } from '../../back-off.ts';
import { errorCode, safeMessage } from '../../errors.ts';
import { readIncidentRow } from '../../incidents/incident.ts';
import { sendNotice } from '../../incidents/notices.ts';
import { purgingWith } from '../../incidents/purging.ts';
import { readBack } from '../../incidents/reversing/read-back.ts';
import { endRun, nextRound } from '../../incidents/reversing/runs.ts';
import { sendReversal } from '../../incidents/reversing/send.ts';
import type { Services } from '../../incidents/services.ts';
import { applyStep } from '../../incidents/steps/apply.ts';
import { escalateIfDue } from '../../incidents/steps/escalation.ts';
import { planStep } from '../../incidents/steps/plan.ts';
import { readOutline } from '../../incidents/steps/position.ts';
import { type Checkpoint, StepRecord } from '../../incidents/steps/step-record.ts';
import { recheckStep, verifyStep } from '../../incidents/steps/verify.ts';
import { passIfDue } from '../../purges/pass.ts';
import { expire } from '../../purges/retention.ts';
import { readReversal } from '../../store/reversals.ts';

const PLAN_TRIES = 3;
const HEARTBEATS_PER_TIMEOUT = 3;
const FIRST_WATCH_MS = 2000;
const MAX_WATCH_MS = 15_000;

export function activitiesOf(services: Services, checkpoint?: Checkpoint): Activities {
  const read = (key: StepKey): Promise<StepRecord> => StepRecord.read(services, key);
  const purging = purgingWith(services);
  const inFlight = new Map<string, Promise<Position | 'try-again'>>();

  /** Runs an activity's work with its heartbeats, and keeps its errors out of the history. */
  async function run<T>(work: () => Promise<T | 'try-again'>): Promise<T> {
    const { heartbeatTimeoutMs } = activityInfo();
    const pulse = heartbeatTimeoutMs && setInterval(heartbeat, heartbeatTimeoutMs / HEARTBEATS_PER_TIMEOUT);
    const result = await work()
      .catch((error: unknown) => {
        if (!cancellationSignal().aborted)
          services.log.error(`An activity will be tried again. ${safeMessage(error)}`);
        throw failure('See the log of the worker.', errorCode(error) ?? 'Error');
      })
      .finally(() => clearInterval(pulse));
    if (result === 'try-again') throw failure('Not yet.', 'NotYet', 'BENIGN');
    return result;
  }

  /** A busy worker can miss a heartbeat and be handed its own task again. The second call joins the first. */
  function stage(
    key: StepKey,
    work: (record: StepRecord) => Promise<Position | 'try-again'>,
  ): Promise<Position> {
    const name = `${activityInfo().activityType} ${key.incident} ${key.step}`;
    const running =
      inFlight.get(name) ??
      read(key)
        .then(work)
        .finally(() => inFlight.delete(name));
    inFlight.set(name, running);
    return run(() => running);
  }

  return {
    readOutline: (id) => run(() => readOutline(services, id)),
    sendNotice: (id) => run(async () => ((await sendNotice(services, id)) ? undefined : 'try-again')),
    escalate: ({ incident, step }) => run(() => escalateIfDue(services, { incident_id: incident, id: step })),

    plan: (key) => stage(key, (record) => planStep(record, activityInfo().attempt >= PLAN_TRIES)),
    apply: (key) =>
      stage(key, (record) =>
        untilCancelled(services, key.incident, (signal) => applyStep(record, { signal, checkpoint })),
      ),
    verify: (key) =>
      stage(key, async (record) => {
        const position = await verifyStep(record, { signal: cancellationSignal(), checkpoint });
        if (position !== 'try-again' && position.state !== 'running') countStep(record, position);
        return position;
      }),
    recheck: (key, mark) => run(async () => (await recheckStep(await read(key), mark)) ?? 'try-again'),
    watchHalt: (key, mark) =>
      run(async () => {
        for (let looks = 1; ; looks++) {
          await sleep(backOffMs(looks, FIRST_WATCH_MS, MAX_WATCH_MS), undefined, {
            signal: cancellationSignal(),
          });
          const position = await recheckStep(await read(key), mark);
          if (position) return position;
        }
      }),

    nextReversals: (id) => run(() => nextRound(services.store, id)),
    sendReversal: (target) =>
      run(async () => {
        const row = await readReversal(services.store, target);
        await untilCancelled(services, row.incident_id, (signal) =>
          sendReversal(services, row, { signal, checkpoint }),
        );
      }),
    readBack: (target) => run(async () => readBack(services, await readReversal(services.store, target))),
    endReversals: (id) => run(() => endRun(services, id)),

    passPurge: (id) => run(() => passIfDue(purging, id)),
    applyRetention: () => run(() => expire(purging)).then(() => {}),
  };
}

/** Temporal stores a failure's message and stack in plain text, so it is given neither of the real error's. */
function failure(message: string, type: string, category?: 'BENIGN'): ApplicationFailure {
  return Object.assign(ApplicationFailure.create({ message, type, category }), { stack: '' });
}

function countStep({ step }: StepRecord, { state }: Position): void {
  metricMeter
    .createCounter('firebreak_steps', undefined, 'Steps that this worker verified, by what came of it.')
    .add(1, { action: step.action, state });
}

/**
 * Runs `work` with a signal that fires if the incident is cancelled. Temporal also cancels an activity whose worker is
 * slow or stopping, which must not cut a command short, so from then on the store decides.
 */
async function untilCancelled<T>(
  { store }: Services,
  incident: string,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const [cancelled, over] = [new AbortController(), new AbortController()];
  async function askStore(): Promise<void> {
    // A store that is down has cancelled nothing.
    const isOpen = (): Promise<boolean> =>
      readIncidentRow(store, incident).then(
        ({ state }) => state === 'open',
        () => true,
      );
    while (!over.signal.aborted && (await isOpen())) await sleep(500);
    if (!over.signal.aborted) cancelled.abort();
  }
  cancellationSignal().addEventListener('abort', () => void askStore(), { signal: over.signal });
  return work(cancelled.signal).finally(() => over.abort());
}
