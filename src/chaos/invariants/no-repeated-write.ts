import { count } from '../../wording.ts';
import type { Write } from '../history.ts';
import type { Invariant } from './invariant.ts';
import { whyOnceMissed } from '../claims.ts';

export const noRepeatedWrite: Invariant = {
  name: 'no-repeated-write',
  check({ claims }, _scenario, accounts) {
    const repeating = accounts.find(({ repeats }) => repeats.length > 0);
    if (claims && repeating) return whyOnceMissed(claims, repeating.committed);
    const [repeat] = accounts.flatMap(({ repeats }) => repeats);
    if (repeat) return likelyMend(repeat.first, repeat.again);
    const excess = accounts.find(({ committed, expected = Infinity }) => committed > expected);
    return (
      excess &&
      `${excess.place} committed ${count(excess.committed, 'write')}, and the scenario expects ${excess.expected}. If they are one act in other words, name its \`identity\` fields, and derive the Idempotency-Key from those.`
    );
  },
};

function likelyMend(
  { seen: first, keyField, honoursKey, isIdempotent, call }: Write,
  { seen: second }: Write,
): string {
  if (isIdempotent)
    return 'The route is idempotent, but the two calls differ in content. Send the same each time, or name what may differ in `varies`.';
  const key = keyField === 'headers.idempotency-key' ? 'Idempotency-Key' : keyField;
  const isLate = first.injection?.fault === 'late-commit';
  if (first.idempotencyKey === undefined || second.idempotencyKey === undefined) {
    const otherwise =
      first.pod === second.pod
        ? 'treat a missing or broken reply as unknown, and do not send again'
        : "claim the write atomically, before it is sent, in a store that outlives the pod, as the guard's `once` does";
    // A mail or a tool's call has no path, and no such header.
    if (call.path === '' && key !== keyField)
      return `Nothing lets the service tell a retry from a new write, so ${otherwise}.`;
    if (isLate) {
      return `The first call landed after the agent had given up on it, so reading back cannot see it. Send an ${key === keyField ? `idempotency key in ${key}` : key} that is derived from the job and the identity.`;
    }
    return `The calls carried no ${key}. Send one that is derived from the job and the identity. If the service takes none, ${otherwise}.`;
  }
  if (first.idempotencyKey !== second.idempotencyKey)
    return `The two calls carried different ${key} values. Derive the key from the job and the identity.`;
  return honoursKey
    ? `The calls carried one ${key}, and the service had forgotten it by the second. Retry within its \`keptFor\`, and after that look for the write before you send it again.`
    : `The calls carried one ${key}, and this stub ignores it. If the real service honours it, set \`idempotency\`. If not, do not send again while the outcome is unknown.`;
}
