// Writes that the store holds and a halt should have stopped. Each sentence stays the same between readings.
import { CLOCK_TOLERANCE_MS } from '../policy/clock.ts';
import { PSEUDONYM } from '../policy/keyring.ts';
import { type FirstWrite, firstWritesAfter } from '../store/done-writes.ts';
import type { ReplicaRow } from '../store/halt-tables.ts';
import type { Halt } from '../store/halts.ts';
import { timestamp } from '../wording.ts';
import { agentSettings } from './agents.ts';
import { failsClosed } from './replicas.ts';
import type { HaltReadServices } from './services.ts';
import { type HaltRequirement, standingOf } from './standing.ts';

const MAX_SENTENCES = 10;

/** One sentence for each halted tool that has written when no known replica was free to. */
export async function breaches(
  services: HaltReadServices,
  agent: string,
  { scope, placedAt }: Halt,
  replicas: readonly ReplicaRow[],
  requirement: HaltRequirement,
): Promise<string[]> {
  // An undeclared tool's name is stored as a pseudonym.
  const halted = Array.isArray(scope)
    ? new Set<string | null>(scope.flatMap((tool) => [tool, ...services.keyring.allPseudonyms(tool)]))
    : undefined;
  const writesAfter = async (time: number): Promise<FirstWrite[]> =>
    (await firstWritesAfter(services.store, agent, time + CLOCK_TOLERANCE_MS)).filter(
      ({ tool }) => halted?.has(tool) ?? true,
    );

  const due = placedAt + agentSettings(services, agent).leaseFor;
  const free = replicas
    .map((replica) => ({ since: replica.joined_at, until: freeUntil(replica, placedAt, requirement) }))
    .filter(({ until }) => until > due);
  const since = Math.min(...free.map((period) => period.since)) - CLOCK_TOLERANCE_MS;
  const until = Math.max(...free.map((period) => period.until));
  // A replica that joins later does not explain what was written before it.
  const before = since > due ? (await writesAfter(due)).filter(({ at }) => at < since) : [];
  const writes = before.length === 0 && Number.isFinite(until) ? await writesAfter(until) : before;
  return writes
    .toSorted((a, b) => a.at - b.at)
    .slice(0, MAX_SENTENCES)
    .map(({ tool, at }) =>
      tool === null
        ? `A trace of ${agent} that began under the halt, at ${timestamp(at)}, held a write and was purged.`
        : `The halt did not hold: ${agent} wrote with ${PSEUDONYM.test(tool) ? 'an undeclared tool' : tool} under it, first at ${timestamp(at)}. Look for a pod that takes no lease.`,
    );
}

/** Until when a write may be this replica's. An event does not name its sender, so only time tells them apart. */
function freeUntil(replica: ReplicaRow, placedAt: number, requirement: HaltRequirement): number {
  const standing = standingOf(replica, requirement);
  if (standing === undefined) return 0;
  if (failsClosed(replica)) return placedAt + replica.lease_ms;
  // The proof names these itself, and is not green meanwhile.
  if (standing === 'not-enforcing' || standing === 'out-of-reach' || standing === 'awaited') return Infinity;
  const hasObeyed = replica.mode === 'enforce' && (replica.epoch ?? -1) >= requirement.coveredFrom;
  if (!hasObeyed) return replica.left_at ?? replica.gone_at ?? 0;
  // One that keeps its last halts may have been cut off, and have heard of this one late.
  return replica.joined_epoch < requirement.epoch ? (replica.halted_since ?? 0) : 0;
}
