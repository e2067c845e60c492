// An incident closes only when every write is reviewed and every copy is gone, or a person has accepted the rest.
import { describeCall } from '../world/service.ts';
import { describeRecord } from '../world/stores.ts';
import { naming } from './but.ts';
import { unreviewed } from './effects.ts';
import { copiesLeft, mayBeMissed, scopeOf } from './erasure.ts';

export async function* always(world, seen) {
  for (const incident of seen.incidents.filter(({ state }) => state === 'closed')) {
    const { id, asked, step, receipts } = incident;
    const says = `${id} is closed`;
    if (step('review')?.state === 'verified')
      yield { says, but: naming(unreviewed(world, incident), describeCall, 'never reviewed') };
    if (!step('purge')) continue;

    // Accepting that a store was not searched in full excuses only what a search could miss.
    const accepted = receipts
      .at(-1)
      .stores.filter(({ state, acceptedBy }) => state === 'partial' && acceptedBy);
    const isExcused = (record) =>
      accepted.some(({ name }) => name === record.store) && mayBeMissed(record, asked.named);
    const left = (await copiesLeft(world, seen, scopeOf(incident, asked.closedAt))).filter(
      (one) => !isExcused(one),
    );
    yield { says, but: naming(left, describeRecord, 'still there') };
  }
}
