import { hasEnded } from '../pods/pid-space.ts';
import { type LeaseStore, writeLeases } from '../store/leases.ts';
import type { ReplicaRow } from '../store/halt-tables.ts';
import { markGone, markLapsed, readLeases, readReplicas, type SeenLease } from '../store/replicas.ts';
import { count, someOf } from '../wording.ts';
import type { HaltReadServices } from './services.ts';

const MAX_NAMES = 10;

/** Since when this process has seen one beat of a replica, by a clock that nobody can set. */
interface Sighting {
  beat: number;
  since: number;
  /** It saw the beat rise, so it knows the lease to be fresh. */
  sawRenewal: boolean;
}

const sightingsByStore = new WeakMap<LeaseStore, Map<string, Sighting>>();

/** An agent's replicas, after marking those whose lease or process can be seen to have ended. */
export async function currentReplicas(leases: LeaseStore, agent: string): Promise<ReplicaRow[]> {
  const replicas = await readReplicas(leases, agent);
  return (await markEnded(leases, replicas)) ? readReplicas(leases, agent) : replicas;
}

/** One look at every agent's leases. A server does this all the time, so that no proof has to start the watch. */
export async function watchLeasesOnce(leases: LeaseStore): Promise<void> {
  const seen = await readLeases(leases);
  const held = new Set(seen.map(keyOf));
  const sightings = sightingsOf(leases);
  for (const key of sightings.keys()) if (!held.has(key)) sightings.delete(key);
  await markEnded(leases, seen);
}

/** The replicas that may hold a lease. */
export async function liveReplicas(
  { leases }: Pick<HaltReadServices, 'leases'>,
  agent: string,
): Promise<ReplicaRow[]> {
  return (await currentReplicas(leases, agent)).filter(holdsLease);
}

/** Whether nobody has yet seen its lease end. */
export function holdsLease({ ended_epoch }: SeenLease): boolean {
  return ended_epoch === null;
}

/** For display, never for a proof: a command that runs with no server has had no time to watch a lease lapse. */
export function seemsLive(leases: LeaseStore, replica: ReplicaRow): boolean {
  const sawRenewal = sightingsOf(leases).get(keyOf(replica))?.sawRenewal ?? false;
  return holdsLease(replica) && (sawRenewal || replica.lease_until > Date.now());
}

/** Its lease has lapsed, and nothing shows that it has ended: it may be cut off, and running. */
export function isSilent(replica: SeenLease): boolean {
  return !holdsLease(replica) && replica.left_at === null && replica.gone === null;
}

/** Whether it stops writing by itself when its lease lapses. */
export function failsClosed({ mode, when_unreachable }: ReplicaRow): boolean {
  return mode === 'enforce' && when_unreachable === 'stop';
}

/** What the live replicas' word on their version leaves out: the silent ones that had another, and the missing. */
export function unheardOf(
  agent: string,
  expected: number,
  replicas: readonly ReplicaRow[],
  isStale: (replica: ReplicaRow) => boolean,
): string[] {
  const silent = replicas.filter((replica) => isSilent(replica) && isStale(replica));
  return [
    silent.length > 0 && `${namesOf(silent)} fell silent on another version, and may still run it.`,
    replicas.filter(holdsLease).length < expected && `${agent} should have ${count(expected, 'replica')}.`,
  ].filter((part) => part !== false);
}

export function namesOf(replicas: readonly { name: string }[]): string {
  return someOf(
    replicas.map(({ name }) => name),
    MAX_NAMES,
  );
}

/**
 * A replica times its lease from before its request, and the request raised its beat. So whoever has seen one beat
 * for a whole lease knows that the lease is over, whatever any wall clock says. Says whether it marked any.
 */
async function markEnded(leases: LeaseStore, seen: readonly SeenLease[]): Promise<boolean> {
  const lapsed = seen.filter((lease) => holdsLease(lease) && unheardForMs(leases, lease) >= lease.lease_ms);
  const dead = seen.filter(hasDied);
  if (lapsed.length + dead.length === 0) return false;
  await writeLeases(
    leases,
    [...lapsed, ...dead].map(({ agent }) => agent),
    async (tx) => {
      for (const lease of dead) await markGone(tx, lease, { gone: 'process' });
      for (const lease of [...lapsed, ...dead]) await markLapsed(tx, lease);
    },
  );
  return true;
}

function hasDied(lease: SeenLease): boolean {
  const { pid_space: space, pid } = lease;
  return (holdsLease(lease) || isSilent(lease)) && space !== null && pid !== null && hasEnded({ space, pid });
}

function unheardForMs(leases: LeaseStore, lease: SeenLease): number {
  const sightings = sightingsOf(leases);
  const last = sightings.get(keyOf(lease));
  const now = performance.now();
  if (last?.beat === lease.heard_beat) return now - last.since;
  sightings.set(keyOf(lease), { beat: lease.heard_beat, since: now, sawRenewal: last !== undefined });
  return 0;
}

function sightingsOf(leases: LeaseStore): Map<string, Sighting> {
  const sightings = sightingsByStore.get(leases) ?? new Map<string, Sighting>();
  sightingsByStore.set(leases, sightings);
  return sightings;
}

function keyOf({ agent, name }: SeenLease): string {
  return `${agent} ${name}`;
}
