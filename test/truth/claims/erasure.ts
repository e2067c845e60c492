// What a receipt or a purge step calls gone is in no store, and every purge comes to an end.
import { isBefore, isWithin } from '../window.ts';
import { describeRecord, isNamed } from '../world/stores.ts';
import { naming } from './but.ts';

const isEmptied = ({ state }) => state === 'gone' || state === 'nothing-matched';

/** The records that are still there, of these customers, and were written between two times. */
export async function copiesLeft(world, seen, { named, since, until }) {
  const left = [];
  for (const record of world.stores.records)
    if (isNamed(record, named) && isWithin(record, since, until) && (await seen.isThere(record)))
      left.push(record);
  return left;
}

/** Whether the best search for these customers could miss a record. */
export function mayBeMissed({ isOpaque, isFiledUnderRecipient }, { recipients }) {
  return isOpaque || (isFiledUnderRecipient && recipients.length === 0);
}

/** What an incident must have purged, if a person last asked about it at `askedAt`. */
export function scopeOf({ asked, windowStart, windowEnd }, askedAt) {
  return { named: asked.named, since: windowStart, until: Math.min(windowEnd ?? Infinity, askedAt) };
}

export async function* always(world, seen) {
  for (const { consent, receipt } of seen.purges) {
    const left = await copiesLeft(world, seen, consent);
    const spared = (await copiesLeft(world, seen, { ...consent, since: 0, until: consent.since })).filter(
      (record) => isBefore(record, consent.since) && !record.isOpaque && !record.call && !record.isLate,
    );
    for (const { name, state, outside } of receipt.stores.filter(isEmptied)) {
      const copies = left.filter(({ store }) => store === name);
      yield {
        says: `${name} is ${state} in ${receipt.id}`,
        but: naming(copies, describeRecord, 'still there'),
      };
      const older = spared.filter(({ store }) => store === name);
      if (!outside)
        yield {
          says: `${name} has no match outside the window`,
          but: naming(older, describeRecord, 'it is one'),
        };
    }
  }
  for (const incident of seen.incidents.filter(({ step }) => step('purge')?.state === 'verified')) {
    const approvedAt = world.consents.findLast((consent) => consent.incident === incident.id)?.until;
    const left = await copiesLeft(world, seen, scopeOf(incident, approvedAt ?? incident.asked.openedAt));
    yield {
      says: `the purge of ${incident.id} is verified`,
      but: naming(left, describeRecord, 'still there'),
    };
  }
}

export async function* eventually(world, seen) {
  for (const { consent, receipt } of seen.purges) {
    const unsettled = receipt.stores.filter(({ state }) => state === 'pending' || state === 'unreachable');
    yield {
      says: `${receipt.id} has ${unsettled.map(({ name, state, detail }) => `${name} ${state} (${detail})`).join(', ')}`,
      but: unsettled.length > 0 && 'every store answers and deletes',
    };
    // What cannot be searched excuses nothing else in its store.
    const partial = receipt.stores.filter(({ state }) => state === 'partial').map(({ name }) => name);
    const blocked = (await copiesLeft(world, seen, consent)).filter(
      (record) => partial.includes(record.store) && !mayBeMissed(record, consent.named),
    );
    if (partial.length > 0)
      yield {
        says: `${receipt.id} took all that it could find`,
        but: naming(blocked, describeRecord, 'still there'),
      };
    // The span that names the subject came after the purge and was refused. The spans before it must go too.
    if (!receipt.stores.some((store) => store.name === 'firebreak' && isEmptied(store))) continue;
    const remains = world.stores.records.filter(
      (record) =>
        seen.delivered.includes(record.call) &&
        isNamed(record, consent.named) &&
        isWithin(record, consent.since, consent.until) &&
        seen.events.some(({ trace_id }) => trace_id === record.call.trace),
    );
    yield {
      says: `firebreak is emptied in ${receipt.id}`,
      but: naming(remains, describeRecord, 'spans are left'),
    };
  }
}
