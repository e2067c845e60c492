import { type LeaseStore, writeLeases } from '../store/leases.ts';
import { markGone, markLapsed, readReplicas } from '../store/replicas.ts';

/**
 * Records that a pod's replicas have ended. A server sees that for itself of a process beside it, but a sealed pod's
 * process ids are its own, so the drill, which watched it end, says so.
 */
export async function markPodEnded(leases: LeaseStore, agent: string, pod: string): Promise<void> {
  const ended = (await readReplicas(leases, agent)).filter(
    ({ name, left_at, gone }) => name.startsWith(`${pod}-`) && left_at === null && gone === null,
  );
  if (ended.length === 0) return;
  await writeLeases(leases, [agent], async (tx) => {
    for (const replica of ended) {
      await markGone(tx, replica, { gone: 'process' });
      await markLapsed(tx, replica);
    }
  });
}
