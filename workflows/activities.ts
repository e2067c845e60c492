// How long each activity may take, and when it is tried again. A retry adds nothing to a workflow's history.
import { type ActivityOptions, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Activities } from './contract.ts';

/** Retries have no limit, since each asks the store first: whether to apply twice is never decided here. */
const SOON = { initialInterval: '250ms', maximumInterval: '5s' } as const;

/** Steps have their own time limits. It is the heartbeat that finds a dead worker. */
function watchedEvery(heartbeatTimeout: '2s' | '10s' | '45s', retry: ActivityOptions['retry']): Activities {
  return proxyActivities<Activities>({
    startToCloseTimeout: '365d',
    heartbeatTimeout,
    retry,
    cancellationType: 'TRY_CANCEL',
  });
}

export const { readOutline, escalate, nextReversals, endReversals } = proxyLocalActivities<Activities>({
  startToCloseTimeout: '20s',
  retry: SOON,
});

export const { plan, apply, verify, sendReversal, readBack } = watchedEvery('2s', SOON);

/** It is retried for as long as the proof stays as it is, so a late proof is looked for less and less often. */
export const { recheck } = watchedEvery('10s', {
  initialInterval: '2s',
  backoffCoefficient: 1.25,
  maximumInterval: '5m',
});

export const { watchHalt } = watchedEvery('45s', SOON);

export const { sendNotice, passPurge, applyRetention } = watchedEvery('10s', {
  initialInterval: '1s',
  maximumInterval: '1m',
});
