// Carries the store's outbox to Temporal. A change is committed before its signal is sent, so a signal that is lost
// costs only the wait for the next round.
import { setTimeout as sleep } from 'node:timers/promises';
import { ATTRIBUTES } from '../../../workflows/names.ts';
import { safeMessage } from '../../errors.ts';
import type { Services } from '../../incidents/services.ts';
import { RETENTION_EVERY_MS } from '../../purges/retention.ts';
import { write } from '../../store/database.ts';
import { deleteSignal, queueSignal, readSignals, readUnfinished } from '../../store/signals.ts';
import type { TemporalTarget } from './target.ts';
import { workflowIdOf, Workflows } from './workflows.ts';

const ROUND_MS = 1000;
/** How often workflows are looked for that were ended by hand, or that Temporal has lost. */
const RECONCILE_MS = 60_000;

export interface Relay {
  /** Sends the signal of this incident now, if the outbox has one. */
  send(id: string): void;
  stop(): Promise<void>;
}

export function startRelay({ store, project, log }: Services, target: TemporalTarget): Relay {
  const workflows = new Workflows(target);
  const stopping = new AbortController();
  const sending = new Set<Promise<void>>();
  const warn = (error: unknown): void => {
    if (!stopping.signal.aborted) log.warn(`Temporal will be asked again. ${safeMessage(error)}`);
  };

  async function send(id?: string): Promise<void> {
    for (const signal of await readSignals(store, id)) {
      if (stopping.signal.aborted) return;
      await workflows.signal(signal);
      await write(store, (tx) => deleteSignal(tx, signal));
    }
  }

  // Tried first, so that the first incident has them. It is tried again below, in case Temporal is not up yet.
  const registered = workflows.registerAttributes().catch(() => {});

  async function setUp(): Promise<void> {
    await workflows.scheduleRetention(
      Math.min(RETENTION_EVERY_MS, ...Object.values(project.config.retention)),
    );
    await workflows.registerAttributes().catch(() => {
      const names = Object.values(ATTRIBUTES).join(', ');
      log.info(
        `Temporal did not take the search attributes ${names}. Until it has them all, workflows carry none.`,
      );
    });
  }

  async function reconcile(): Promise<void> {
    const unfinished = await readUnfinished(store);
    const running = await workflows.endEarlierAndList();
    for (const one of unfinished)
      if (!running.has(workflowIdOf(one))) await write(store, (tx) => queueSignal(tx, one.id));
  }

  const rounds = (async () => {
    await registered;
    for (let reconciledAt = -Infinity, isSetUp = false; !stopping.signal.aborted;) {
      if (performance.now() - reconciledAt > RECONCILE_MS)
        await reconcile().then(() => (reconciledAt = performance.now()), warn);
      await send().catch(warn);
      if (!isSetUp) await setUp().then(() => (isSetUp = true), warn);
      await sleep(ROUND_MS, undefined, stopping).catch(() => {});
    }
  })();

  return {
    send(id) {
      if (stopping.signal.aborted) return;
      const sent = registered
        .then(() => send(id))
        .catch(warn)
        .finally(() => sending.delete(sent));
      sending.add(sent);
    },
    async stop() {
      stopping.abort();
      await Promise.all([rounds, ...sending]);
      await workflows.close();
    },
  };
}
