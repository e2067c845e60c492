import {
  condition,
  continueAsNew,
  defineSignal,
  proxyActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { GovernanceActivities } from '../src/purges/contract.ts';

const { passPurge, applyRetention } = proxyActivities<GovernanceActivities>({
  startToCloseTimeout: '6h',
  heartbeatTimeout: '5s',
  retry: { initialInterval: '1s', maximumInterval: '1m' },
});

const lookAgain = defineSignal('lookAgain');

/** One purge: repeats its pass until each store is empty, or only a hold stands in the way. */
export function purge(id: string): Promise<void> {
  return repeat(
    () => passPurge(id),
    () => continueAsNew<typeof purge>(id),
  );
}

/** Deletes what is past its time, for as long as there is a server. */
export function retention(): Promise<void> {
  return repeat(applyRetention, () => continueAsNew<typeof retention>());
}

async function repeat(work: () => Promise<number | null>, startAfresh: () => Promise<never>): Promise<void> {
  let isStale = false;
  setHandler(lookAgain, () => void (isStale = true));
  while (!workflowInfo().continueAsNewSuggested) {
    isStale = false;
    const dueInMs = await work();
    if (dueInMs !== null) await condition(() => isStale, Math.max(1, dueInMs));
    else if (!isStale) return;
  }
  await startAfresh();
}
