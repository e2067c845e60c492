// What stands in the stubs' ledger once the playbook has reversed what it would.
import { groupBy } from '../batches.ts';
import type { Write } from '../chaos/history.ts';
import { mapText } from '../data.ts';
import type { DrillAgent } from './agent-file.ts';
import { WORKER } from './world.ts';

/** One identity that the agent wrote to, and how many of its writes have not been taken back. */
export interface Standing {
  identity: string;
  writes: number;
}

/**
 * For each route that gives its commits `ids`. A commit counts as taken back when the worker has committed a request
 * to the same service that names its id.
 */
export function standingWrites(
  { services }: Pick<DrillAgent, 'services'>,
  writes: readonly Pick<Write, 'identity' | 'call' | 'seen'>[],
): Standing[] {
  const takenBack = new Set<string>();
  for (const { seen, call } of writes.filter((write) => write.seen.pod === WORKER))
    mapText([call.params, call.query, call.body], (text) => takenBack.add(`${seen.service} ${text}`));

  return [...groupBy(writes, ({ seen }) => `${seen.service} ${seen.route}`)].flatMap(([route, commits]) => {
    const { service = '', route: key = '' } = commits[0]?.seen ?? {};
    const prefix = [services[service]?.routes[key] ?? []].flat()[0]?.ids;
    if (prefix === undefined) return [];
    const own = commits
      .map((commit, index) => ({ ...commit, stands: !takenBack.has(`${service} ${prefix}${index + 1}`) }))
      .filter(({ seen }) => seen.pod !== WORKER);
    return [...groupBy(own, ({ identity }) => identity)].map(([identity, all]) => ({
      identity: `${route} (${identity})`,
      writes: all.filter(({ stands }) => stands).length,
    }));
  });
}
