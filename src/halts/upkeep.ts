import { every } from '../every.ts';
import type { Keyring } from '../policy/keyring.ts';
import { emptyOutbox } from '../store/audit-outbox.ts';
import type { ReplicaRow } from '../store/halt-tables.ts';
import { readEpochs, readHalts } from '../store/halts.ts';
import { readWindowsSince } from '../store/incidents.ts';
import { type LeaseStore, type LeaseWriting, writeLeases } from '../store/leases.ts';
import { forgetReplicas, putReplicas, readAgent, readEnded } from '../store/replicas.ts';
import { UNIT_MS } from '../time.ts';
import { gapsOf, hasForeignKey } from './coverage.ts';
import { merged, overlaps, type Period } from './periods.ts';
import { failsClosed, isSilent, watchLeasesOnce } from './replicas.ts';
import type { HaltReadServices } from './services.ts';

const WATCH_EVERY_MS = 200;
const FORGET_EVERY_MS = UNIT_MS.m;
/** How long a replica is listed after it has ended with nothing in doubt. */
export const KEEP_SETTLED_MS = UNIT_MS.h;
/** The most replicas without a lease that are kept by name, for each agent. */
export const MAX_ENDED_REPLICAS = 500;
/** The one row that stands for all older ones. */
const EARLIER = 'earlier-replicas';

/** Watches leases lapse, moves halts' audit entries to the chain, and keeps the record of replicas bounded. Call the result to stop. */
export function startUpkeep(services: HaltReadServices): () => void {
  const stops = [
    every(WATCH_EVERY_MS, () => watchLeasesOnce(services.leases)),
    every(WATCH_EVERY_MS, () => emptyOutbox(services)),
    every(FORGET_EVERY_MS, () => forgetOldReplicas(services)),
  ];
  return () => stops.forEach((stop) => stop());
}

/**
 * Time alone forgets only a replica that leaves nothing in doubt, and that no incident's review counts. Too many of
 * the others become one.
 */
export async function forgetOldReplicas({ store, leases, keyring }: HaltReadServices): Promise<void> {
  for (const agent of (await readEpochs(leases)).keys()) {
    const ended = await readEnded(leases, agent);
    if (ended.length === 0) continue;
    const firstJoin = ended.reduce((first, { joined_at }) => Math.min(first, joined_at), Infinity);
    const windows = await readWindowsSince(store, firstJoin);
    // Looked at first without the lock, which leases need.
    const { settled, folded } = await sortOut(leases, agent, keyring, windows);
    if (settled.length + folded.length > 0)
      await writeLeases(leases, [agent], (tx) => forget(tx, agent, keyring, windows));
  }
}

async function forget(tx: LeaseWriting, agent: string, keyring: Keyring, windows: Period[]): Promise<void> {
  const { settled, folded, capturedSince } = await sortOut(tx, agent, keyring, windows);
  await forgetReplicas(tx, agent, [...settled, ...folded]);
  const [newest] = folded;
  if (newest) await putReplicas(tx, agent, [fold(newest, folded, capturedSince, keyring)]);
}

async function sortOut(
  leases: LeaseStore,
  agent: string,
  keyring: Keyring,
  windows: readonly Period[],
): Promise<{ settled: ReplicaRow[]; folded: ReplicaRow[]; capturedSince: number }> {
  const capturedSince = (await readAgent(leases, agent))?.captured_since ?? Infinity;
  const isHalted = (await readHalts(leases, agent)).length > 0;
  const ended = await readEnded(leases, agent);
  const isInDoubt = (replica: ReplicaRow): boolean =>
    isSilent(replica) || hasForeignKey(replica, keyring) || gapsOf(replica, capturedSince).length > 0;
  const doubtful = ended.filter(isInDoubt);
  const room = MAX_ENDED_REPLICAS - doubtful.length;
  const isOld = ({ joined_at: since, lease_until: until }: ReplicaRow): boolean =>
    until < Date.now() - KEEP_SETTLED_MS && !windows.some((window) => overlaps(window, { since, until }));
  const settled = ended
    .filter((replica) => !isInDoubt(replica))
    .filter((replica, index) => index >= room || (!isHalted && isOld(replica)));
  const folded = doubtful.filter(({ name }, index) => name === EARLIER || index >= MAX_ENDED_REPLICAS - 1);
  return { settled, folded: room < 0 ? folded : [], capturedSince };
}

/** One replica that is in as much doubt as all of these together. */
function fold(
  newest: ReplicaRow,
  replicas: readonly ReplicaRow[],
  capturedSince: number,
  keyring: Keyring,
): ReplicaRow {
  const silent = replicas.filter(isSilent);
  const free = silent.filter((replica) => !failsClosed(replica));
  const gaps = replicas.flatMap((replica) => gapsOf(replica, capturedSince));
  const until = replicas.reduce((last, one) => Math.max(last, one.lease_until, one.gone_at ?? 0), 0);
  const openGaps = gaps.filter((gap) => gap.until === Infinity);
  const keyed = replicas.find((replica) => hasForeignKey(replica, keyring));
  return {
    ...newest,
    name: EARLIER,
    epoch: 0,
    mode: free.length > 0 ? 'observe' : 'enforce',
    when_unreachable: 'stop',
    writes_in_flight: 0,
    pid_space: null,
    pid: null,
    joined_beat: 0,
    joined_epoch: 0,
    joined_at: replicas.reduce((first, { joined_at }) => Math.min(first, joined_at), until),
    lease_until: until,
    ended_epoch: 0,
    left_at: silent.length > 0 ? null : until,
    gone: null,
    gone_at: null,
    stated_by: null,
    reason_id: null,
    reports_capture: 1,
    key_id: keyed ? keyed.key_id : (keyring.ids[0] ?? null),
    delivered_until: openGaps.reduce((first, { since }) => Math.min(first, since), until),
    losses: JSON.stringify(
      merged(
        gaps.filter((gap) => gap.until !== Infinity).map(({ since, until: end }) => ({ since, until: end })),
      ),
    ),
    halted_since: null,
    halted_until: null,
  };
}
