import { DEFAULT_LEASE_MS } from '../../config/agents.ts';
import { declared } from '../../policy/names.ts';
import { compact, compactionMs } from '../../store/compact.ts';
import { formatDuration } from '../../wording.ts';
import type { Governing } from './context.ts';

/** Removes deleted rows' bytes from the files, or says why not yet. */
export async function compactBetweenLeases(
  context: Governing,
  isForced = false,
): Promise<string | undefined> {
  const obstacle = isForced ? undefined : await whyNotCompact(context);
  if (obstacle) return obstacle;
  return (await compact(context.store)) ? undefined : 'Another process is reading the old pages.';
}

/** Why the file may not be rewritten now. It costs two small reads. */
export async function whyNotCompact({ project, store }: Governing): Promise<string | undefined> {
  const live = await store
    .selectFrom('replicas')
    .select('agent')
    .where('lease_until', '>', Date.now())
    .execute();
  const needsMs = await compactionMs(store);
  const wouldLapse = live.some(
    ({ agent }) => needsMs > (declared(project.config.agents, agent)?.leaseFor ?? DEFAULT_LEASE_MS) / 2,
  );
  return wouldLapse
    ? `Rewriting the file may take ${formatDuration(needsMs)}, in which leases would lapse, so it waits until no replica is live.`
    : undefined;
}
