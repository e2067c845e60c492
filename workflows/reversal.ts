import { continueAsNew, sleep, workflowInfo } from '@temporalio/workflow';
import { endReversals, nextReversals, readBack, sendReversal } from './activities.ts';

/**
 * One approved plan of reversals. Each is sent and then read back, one after another. One that fails is recorded in
 * the store, and the rest go on.
 */
export async function reversal(run: string): Promise<void> {
  while (!workflowInfo().continueAsNewSuggested) {
    const { toSend, toRead } = await nextReversals(run);
    if (toSend.length + toRead.length === 0) return endReversals(run);

    for (const target of toSend) {
      await sendReversal(target);
      await readBack(target);
    }

    // A proof may come late, and a worker may have died between sending and saying so.
    if (toSend.length === 0) await sleep('1s', { summary: 'Read the proofs again' });
    for (const target of toRead) await readBack(target);
  }
  await continueAsNew<typeof reversal>(run);
}
