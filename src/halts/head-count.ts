// How many of an agent's places had a replica in them, so that a pod with no guard shows as a place left empty.
import type { ReplicaRow } from '../store/halt-tables.ts';
import { UNIT_MS } from '../time.ts';
import type { Period } from './periods.ts';

/** A guard's first run may begin before its first request for a lease is heard. */
export const JOINING_MS = 10 * UNIT_MS.s;
/** The longest overlap, or pause, between a pod and its replacement: Kubernetes' default deadline for a rollout. */
const ROLLOUT_MS = 10 * UNIT_MS.m;

type Life = Pick<ReplicaRow, 'joined_at' | 'left_at' | 'gone_at' | 'lease_until' | 'ended_epoch'>;

/** The places that some replicas filled over time. A pod and its replacement fill one. */
export class HeadCount {
  readonly #stays: { joined: number; ended: number; handedOver: number }[];

  constructor(replicas: readonly Life[]) {
    this.#stays = replicas.map((replica) => ({
      joined: replica.joined_at,
      ended: endOf(replica),
      handedOver: handoverOf(replica, replicas),
    }));
  }

  /** The most places that were filled at once. */
  most(period: Period): number {
    return this.#levels(period).reduce((most, { filled }) => Math.max(most, filled), 0);
  }

  /** When the agent first ran short of its places for longer than a restart takes. With none filled, it did not run. */
  shortSince(period: Period, expected: number): number | undefined {
    let since: number | undefined;
    for (const { at, filled } of this.#levels(period)) {
      if (since !== undefined && Math.min(at, period.until) - since > ROLLOUT_MS) return since;
      since = filled > 0 && filled < expected ? (since ?? Math.max(at, period.since)) : undefined;
    }
    return undefined;
  }

  /** Each change in the count of those replicas that ran in a period. */
  #levels({ since, until }: Period): { at: number; filled: number }[] {
    let filled = 0;
    return this.#stays
      .filter(({ joined, ended }) => joined - JOINING_MS <= until && ended >= since)
      .flatMap(({ joined, handedOver }) => [
        { at: joined, by: 1 },
        { at: Math.max(handedOver, joined + 1), by: -1 },
      ])
      .toSorted((a, b) => a.at - b.at || a.by - b.by)
      .map(({ at, by }) => ({ at, filled: (filled += by) }));
  }
}

function endOf({ left_at, gone_at, lease_until }: Life): number {
  return left_at ?? gone_at ?? lease_until;
}

/**
 * When a replica gave up its place: as it ended, or as its replacement joined, if that was sooner. The one that joined
 * nearest to its end is taken for that, unless the two ran together for longer than either did without the other.
 */
function handoverOf(replica: Life, replicas: readonly Life[]): number {
  const ended = endOf(replica);
  if (replica.ended_epoch === null) return ended;
  const distance = ({ joined_at }: Life): number => Math.abs(ended - joined_at);
  const next = replicas.reduce(
    (nearest, one) => (distance(one) < distance(nearest) ? one : nearest),
    replica,
  );
  const [before, together] = [next.joined_at - replica.joined_at, ended - next.joined_at];
  const after = next.ended_epoch === null ? Infinity : endOf(next) - ended;
  return together > 0 && together < Math.min(before, after, ROLLOUT_MS) ? next.joined_at : ended;
}
