import { condition, continueAsNew, setHandler, workflowInfo } from '@temporalio/workflow';
import { applyRetention, passPurge } from './activities.ts';
import { changed } from './signals.ts';

/** One purge: repeats its pass until each store is empty, or only a hold stands in the way. */
export async function purge(id: string): Promise<void> {
  let hasChanged = false;
  setHandler(changed, () => void (hasChanged = true));
  while (!workflowInfo().continueAsNewSuggested) {
    hasChanged = false;
    const dueInMs = await passPurge(id);
    if (dueInMs !== null) await condition(() => hasChanged, Math.max(1, dueInMs));
    else if (!hasChanged) return;
  }
  await continueAsNew<typeof purge>(id);
}

/** Deletes what is past its time. A Schedule starts it. */
export function retention(): Promise<void> {
  return applyRetention();
}
