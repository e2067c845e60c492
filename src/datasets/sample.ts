import { sha256 } from '../digest.ts';

/**
 * Draws `size` ids, each subset equally likely. Every id gets a lot from its hash with the seed and the lowest
 * lots win, so the draw does not depend on the order in which a database returns rows.
 */
export function drawSample(ids: readonly string[], size: number, seed: number): string[] {
  return ids
    .map((id) => ({ id, lot: sha256(`${seed} ${id}`) }))
    .toSorted((a, b) => (a.lot < b.lot ? -1 : 1))
    .slice(0, size)
    .map(({ id }) => id);
}
