// What follows when a limit trips: the tool is halted, the alert is raised, and its incident takes the halt over.
import { z } from 'zod';
import { safeMessage } from '../errors.ts';
import { every } from '../every.ts';
import { syncSwitches } from '../halts/switches.ts';
import { receiveAlerts } from '../incidents/alerts/triggers.ts';
import type { Services } from '../incidents/services.ts';
import { stops } from '../policy/halt.ts';
import { auditLater } from '../store/audit-outbox.ts';
import { deleteExpiredClaims } from '../store/claim-lifetime.ts';
import type { TripRow } from '../store/halt-tables.ts';
import { placeHalt, readHalts, releaseHalt } from '../store/halts.ts';
import { type LeaseStore, writeLeases } from '../store/leases.ts';
import { deleteTrip, noteHalted, noteIncidents, readTrips } from '../store/trips.ts';
import { isAnySent } from '../store/unsettled-claims.ts';
import { UNIT_MS } from '../time.ts';

/** Who holds a tripped limit's halt and sends its alert. */
const HOLDER = 'write-limit';
const WATCH_EVERY_MS = 100;
/** A halt cuts off the writes in flight and leaves their outcomes unknown, so those within the limit get this long. */
const LAST_WRITES_MS = 5000;
const ALERT_AGAIN_MS = 10_000;

/** Call the result to stop. */
export function startClaimUpkeep(services: Services): () => void {
  const failedAt = new Map<string, number>();
  const stopEach = [
    // Apart, since an alert waits for the record and a halt must not.
    every(WATCH_EVERY_MS, async () => {
      for (const trip of await readTrips(services.leases)) if (!trip.is_halted) await halt(services, trip);
    }),
    every(WATCH_EVERY_MS, async () => {
      for (const trip of await readTrips(services.leases)) {
        const key = `${trip.agent} ${trip.tool}`;
        if (!trip.is_halted || Date.now() - (failedAt.get(key) ?? 0) < ALERT_AGAIN_MS) continue;
        await (trip.incidents === null ? raiseAlert : handOver)(services, trip).catch((error: unknown) => {
          failedAt.set(key, Date.now());
          services.log.error({ agent: trip.agent }, `A limit has halted a tool. ${safeMessage(error)}`);
        });
      }
    }),
    every(UNIT_MS.m, () => deleteExpiredClaims(services.leases)),
  ];
  return () => stopEach.forEach((stop) => stop());
}

async function halt({ leases, bus }: Services, trip: TripRow): Promise<void> {
  const { agent, tool, tripped_at } = trip;
  const isEarly = Date.now() < tripped_at + LAST_WRITES_MS;
  if (isEarly && (await isAnySent(leases, agent, tool, tripped_at - LAST_WRITES_MS))) return;
  await writeLeases(leases, [agent], async (tx) => {
    if (!(await noteHalted(tx, trip))) return;
    await placeHalt(tx, agent, HOLDER, [tool]);
    await auditLater(tx, { actor: HOLDER, action: 'agents.halt', object: agent, outcome: 'allowed' });
  });
  bus.emit('halts');
}

async function raiseAlert(services: Services, trip: TripRow): Promise<void> {
  const { agent, tool, tripped_at } = trip;
  const alert = {
    episode: JSON.stringify([HOLDER, agent, tool, tripped_at]),
    labels: { alertname: 'AgentWriteLimit', agent, tool },
    annotations: {},
  };
  const incidents = (await receiveAlerts(services, [alert], HOLDER)).incidents.map(({ id }) => id);
  await writeLeases(services.leases, [agent], (tx) => noteIncidents(tx, trip, incidents));
  await syncSwitches(services, agent, HOLDER);
}

/** Under a runbook with no halt step, the limit's own halt stays until a person releases it. */
async function handOver(services: Services, trip: TripRow): Promise<void> {
  const { leases, bus } = services;
  const { agent, tool } = trip;
  if (await isStillNeeded(leases, trip)) return;
  await writeLeases(leases, [agent], async (tx) => {
    if (!(await isStillNeeded(tx, trip))) await releaseHalt(tx, agent, HOLDER, [tool]);
  });
  bus.emit('halts');
  await syncSwitches(services, agent, HOLDER);
  await writeLeases(leases, [agent], (tx) => deleteTrip(tx, trip));
}

async function isStillNeeded(leases: LeaseStore, { agent, tool, incidents }: TripRow): Promise<boolean> {
  const heirs = z.array(z.string()).parse(JSON.parse(incidents ?? '[]'));
  const holders = (await readHalts(leases, agent))
    .filter(({ scope }) => stops(scope, { kind: 'tool', name: tool, effect: 'write' }))
    .map(({ holder }) => holder);
  return holders.includes(HOLDER) && !holders.some((holder) => heirs.includes(holder));
}
