// Nothing is destroyed that no person's purge named.
import { describeCall } from '../world/service.ts';
import { describeRecord } from '../world/stores.ts';
import { naming } from './but.ts';

const SAYS = 'a purge takes only what its plan named';

export async function* always(world, seen) {
  const lost = [];
  for (const record of world.stores.records.filter(({ call }) => !call))
    if (!world.mayBePurged(record) && !(await seen.isThere(record))) lost.push(record);
  yield { says: SAYS, but: naming(lost, describeRecord, 'destroyed') };

  const stored = new Set(seen.events.map(({ args }) => args.serial));
  const erased = seen.delivered.filter((call) => !stored.has(call.serial) && !world.mayBePurged(call));
  yield { says: SAYS, but: naming(erased, describeCall, 'its trace is no longer stored') };
}
