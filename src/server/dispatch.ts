import { setTimeout as sleep } from 'node:timers/promises';
import { safeMessage } from '../errors.ts';
import type { Services } from '../incidents/services.ts';
import { placeFirstHalts } from '../incidents/steps/first-halts.ts';
import { write } from '../store/database.ts';
import { queueSignal } from '../store/signals.ts';

/** How long a workflow is held back, so that it does not compete with the halts that it would find done. */
const HEAD_START_MS = 200;

/**
 * After each decision in this process, places the incident's first halts, and then has its workflow told.
 * Call the result to stop.
 */
export function startDispatch(services: Services, tell: (incident: string) => void): () => Promise<void> {
  const { project, bus, store, log } = services;
  const stopping = new AbortController();
  const inFlight = new Set<Promise<void>>();

  async function dispatch(id: string): Promise<void> {
    // A drill leaves every step to its worker, which it may have to kill in the middle of a halt.
    if (project.config.drill) return tell(id);
    const placed = placeFirstHalts(services, id, stopping.signal).catch((error: unknown) =>
      log.error({ incident: id }, `A halt is left to its workflow. ${safeMessage(error)}`),
    );
    const isLate = await Promise.race([placed, sleep(HEAD_START_MS, true, { ref: false })]);
    tell(id);
    if (!isLate) return;
    await placed;
    // The workflow may have read the step before it was last moved from here.
    await write(store, (tx) => queueSignal(tx, id)).catch(() => {});
    tell(id);
  }

  function onDecided(id: string): void {
    const done = dispatch(id).finally(() => inFlight.delete(done));
    inFlight.add(done);
  }
  bus.on('decided', onDecided).on('queued', tell);
  return async () => {
    bus.off('decided', onDecided).off('queued', tell);
    stopping.abort();
    await Promise.race([Promise.all(inFlight), sleep(HEAD_START_MS * 5, undefined, { ref: false })]);
  };
}
