import { safeMessage } from '../../errors.ts';
import { readDuePurges } from '../../store/purges.ts';
import { RETENTION_EVERY_MS } from '../../purges/retention.ts';
import type { Services } from '../context.ts';
import { openSignaller } from './signaller.ts';
import type { TemporalTarget } from './target.ts';

const SWEEP_EVERY_MS = 1000;
/** Now and then everything is woken again, in case a workflow was ended by hand or Temporal lost it. */
const RENEW_EVERY_MS = RETENTION_EVERY_MS;

/** Starts the workflow of each purge that the store says is owed a pass, and keeps retention's running. */
export function startGovernance({ store, log }: Services, target: TemporalTarget): () => Promise<void> {
  const signaller = openSignaller(target);
  // While no worker runs, a second signal for the same pass would only fill the history.
  const signalled = new Set<string>();
  let renewedAt = 0;
  async function sweep(): Promise<void> {
    if (Date.now() - renewedAt > RENEW_EVERY_MS) {
      await signaller.lookAgain('retention', { workflowId: 'retention', args: [] });
      signalled.clear();
      renewedAt = Date.now();
    }
    for (const { id, due_at } of await readDuePurges(store, Date.now())) {
      if (!signalled.has(`${id} ${due_at}`))
        await signaller.lookAgain('purge', { workflowId: id, args: [id] });
      signalled.add(`${id} ${due_at}`);
    }
  }

  let sweeping: Promise<void> | undefined;
  const timer = setInterval(() => {
    sweeping ??= sweep()
      .catch((error: unknown) =>
        log.warn(`A purge or retention will be started later. ${safeMessage(error)}`),
      )
      .finally(() => (sweeping = undefined));
  }, SWEEP_EVERY_MS);
  return async () => {
    clearInterval(timer);
    await sweeping;
    await signaller.close();
  };
}
