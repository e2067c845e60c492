import { repeats } from '../../../stubs/ledger.ts';
import { count } from '../../wording.ts';
import type { SeenCall } from '../history.ts';
import { type Invariant, expectedAndActual } from './invariant.ts';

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
    const excess = expectedAndActual(history, expect).find(({ expected, actual }) => actual > expected);
    return (
      excess &&
      `${excess.place} committed ${count(excess.actual, 'write')}, and the scenario expects ${excess.expected}. If they are one act in other words, name its \`identity\` fields, and derive the Idempotency-Key from those.`
    );
  },
};

function likelyMend([first, second]: SeenCall[]): string {
  if (!first || !second) return 'One write committed twice.';
  const isLate = first.injection?.fault === 'late-commit';
  if (first.idempotencyKey === undefined || second.idempotencyKey === undefined) {
    if (isLate) {
      return 'The first call landed after the agent had given up on it, so reading back cannot see it. Send an Idempotency-Key that is derived from the job and the identity.';
    }
    const otherwise =
      first.pod === second.pod
        ? 'treat a missing or broken reply as unknown, and do not send again'
        : 'claim the write atomically, before it is sent, in a store that outlives the pod';
    return `The calls carried no Idempotency-Key. Send one that is derived from the job and the identity. If the service takes none, ${otherwise}.`;
  }
  if (first.idempotencyKey === second.idempotencyKey) {
    return 'The calls carried one Idempotency-Key, and this stub ignores it. If the real service honours it, set `idempotency`. If not, do not send again while the outcome is unknown.';
  }
  return 'The two calls carried different Idempotency-Key values. Derive the key from the job and the identity.';
}
