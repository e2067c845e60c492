import { safeMessage } from '../../errors.ts';
import { readOwed } from '../../store/incidents.ts';
import type { Services } from '../context.ts';
import { openSignaller } from './signaller.ts';
import type { TemporalTarget } from './target.ts';

const SWEEP_EVERY_MS = 1000;
/** Now and then every open incident is woken, in case its workflow was ended by hand or Temporal lost it. */
const FULL_SWEEP_EVERY = 300;

/**
 * Has each incident's workflow look at the store after a decision, starting the workflow if there is none.
 * The decision is already committed, so a signal that is lost costs only the wait for the next sweep.
 */
export function startWaker({ store, bus, log }: Services, target: TemporalTarget): () => Promise<void> {
  const signaller = openSignaller(target);
  const inFlight = new Map<string, Promise<void>>();

  /** The revision of which Temporal has taken a signal. While no worker runs, more would only fill the history. */
  const signalled = new Map<string, number>();

  function wake(id: string, revision?: number): void {
    const signal = signaller
      .lookAgain('incident', {
        workflowId: id,
        // It is how long a task waits if its worker dies while it holds it.
        workflowTaskTimeout: '3s',
        args: [id],
      })
      .then(
        () => {
          if (revision !== undefined) signalled.set(id, revision);
        },
        () => log.warn({ incident: id }, 'Temporal did not take a signal. It will be sent again.'),
      )
      .finally(() => inFlight.get(id) === signal && inFlight.delete(id));
    inFlight.set(id, signal);
  }

  let sweeps = 0;
  function sweep(): void {
    const allOpen = sweeps++ % FULL_SWEEP_EVERY === 0;
    if (allOpen) signalled.clear();
    readOwed(store, { allOpen }).then(
      (owed) => {
        for (const { id, revision } of owed)
          if (!inFlight.has(id) && signalled.get(id) !== revision) wake(id, revision);
      },
      (error: unknown) => log.error(`The sweep could not read the store. ${safeMessage(error)}`),
    );
  }

  bus.on('decided', wake);
  const timer = setInterval(sweep, SWEEP_EVERY_MS);
  sweep();
  return async () => {
    clearInterval(timer);
    bus.off('decided', wake);
    await Promise.all(inFlight.values());
    await signaller.close();
  };
}
