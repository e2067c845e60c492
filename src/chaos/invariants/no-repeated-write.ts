import { repeats } from '../../../stubs/ledger.ts';
import { count } from '../../policy/plural.ts';
import type { SeenCall } from '../history.ts';
import { type Invariant, tally } from './invariant.ts';

export const noRepeatedWrite: Invariant = {
  name: 'no-repeated-write',
  check(history, { expect }) {
    const [repeat] = repeats(history.ledger);
    if (repeat) {
      const { service, route, identity } = repeat;
      return likelyMend(
        history.calls.filter(
          (call) =>
            call.handling === 'committed' &&
            call.service === service &&
            call.route === route &&
            call.identity === identity,
        ),
      );
    }
    const excess = tally(history, expect).find(({ expected, actual }) => actual > expected);
    return (
      excess &&
      `${excess.place} committed ${count(excess.actual, 'write')}, and the scenario expects ${excess.expected}.`
    );
  },
};

function likelyMend([first, second]: SeenCall[]): string {
  if (first?.idempotencyKey === undefined || second?.idempotencyKey === undefined) {
    return 'The calls carried no Idempotency-Key. Send one that is derived from the job and the identity, or read back before writing again.';
  }
  return first.idempotencyKey === second.idempotencyKey
    ? 'The calls carried one Idempotency-Key, and this service ignores it. Read back before writing again.'
    : 'The two calls carried different Idempotency-Key values. Derive the key from the job and the identity.';
}
