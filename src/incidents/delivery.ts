// What replicas say of the events that they have yet to send.
import { setTimeout as sleep } from 'node:timers/promises';
import { agentSettings } from '../halts/agents.ts';
import { stillDelivering } from '../halts/coverage.ts';
import { currentReplicas, holdsLease } from '../halts/replicas.ts';
import type { HaltReadServices } from '../halts/services.ts';
import type { OpenWriteRow } from '../store/event-tables.ts';
import { UNIT_MS } from '../time.ts';
import { someOf } from '../wording.ts';

const POLL_MS = 100;
const MAX_NAMES = 10;
/** However long an agent's leases are, a step waits no longer for its events. */
const MAX_PATIENCE_MS = 15 * UNIT_MS.s;
/** How long a write's end is waited for where no replica can say whether it is coming, and where one says so. */
const UNWATCHED_WRITE_MS = UNIT_MS.m;
const LONGEST_WRITE_MS = 5 * UNIT_MS.m;

/** By when a healthy replica has said that it delivered an event: it says so with each renewal of its lease. */
export function deliveryLagMs(sources: HaltReadServices, agent: string): number {
  return 2 * agentSettings(sources, agent).leaseFor;
}

/** Waits, for a bounded time after `until`, for the live replicas to deliver their events up to then. */
export async function awaitDelivery(sources: HaltReadServices, agent: string, until: number): Promise<void> {
  const patienceMs = Math.min(deliveryLagMs(sources, agent), MAX_PATIENCE_MS);
  const deadline = performance.now() + Math.min(patienceMs, until + patienceMs - Date.now());
  while (performance.now() < deadline && (await stillDelivering(sources, agent, until)).length > 0)
    await sleep(POLL_MS);
}

/** A sentence if any live replica is behind. */
export async function undelivered(
  sources: HaltReadServices,
  agent: string,
  until: number,
): Promise<string[]> {
  const behind = (await stillDelivering(sources, agent, until)).toSorted();
  return behind.length > 0
    ? [`Events of ${agent} are still on their way from ${someOf(behind, MAX_NAMES)}.`]
    : [];
}

/** Of some writes of one agent that have begun and not ended, those whose end is no longer to be expected. */
export async function givenUp(
  sources: HaltReadServices,
  agent: string,
  writes: OpenWriteRow[],
): Promise<OpenWriteRow[]> {
  const replicas = (await currentReplicas(sources.leases, agent)).filter(
    ({ reports_capture }) => reports_capture,
  );
  const live = replicas.filter(holdsLease);
  return writes.filter(({ awaited_since }) => {
    const since = awaited_since ?? 0;
    const waitedMs = Date.now() - since;
    if (live.some(({ writes_in_flight, delivered_until }) => writes_in_flight > 0 || delivered_until < since))
      return waitedMs > LONGEST_WRITE_MS;
    const watching = replicas.filter(({ lease_until }) => lease_until > since - UNWATCHED_WRITE_MS);
    const isWatched = watching.length >= Math.max(1, agentSettings(sources, agent).replicas);
    return isWatched || waitedMs > UNWATCHED_WRITE_MS;
  });
}
