import { runPlain } from './connection.ts';
import type { TripRow } from './halt-tables.ts';
import type { LeaseStore, LeaseWriting } from './leases.ts';

type Trip = Pick<TripRow, 'agent' | 'tool' | 'tripped_at'>;

export function readTrips(leases: LeaseStore): Promise<TripRow[]> {
  return leases.selectFrom('trips').selectAll().execute();
}

/** The agent's tools whose limit has tripped, and whose halt is still to be placed. */
export async function toolsAboutToHalt(leases: LeaseStore, agent: string): Promise<string[]> {
  const text = 'select tool from trips where agent = ? and is_halted = 0';
  return (await runPlain<Pick<TripRow, 'tool'>>(leases, text, [agent])).map(({ tool }) => tool);
}

export async function addTrip(tx: LeaseWriting, trip: Trip): Promise<void> {
  await tx
    .insertInto('trips')
    .values({ ...trip, is_halted: 0 })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Says whether this caller was the one to note it, since every server looks after every trip. */
export async function noteHalted(tx: LeaseWriting, { agent, tool, tripped_at }: Trip): Promise<boolean> {
  const { numUpdatedRows } = await tx
    .updateTable('trips')
    .set({ is_halted: 1 })
    .where((eb) => eb.and({ agent, tool, tripped_at, is_halted: 0 }))
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}

export async function noteIncidents(
  tx: LeaseWriting,
  { agent, tool, tripped_at }: Trip,
  incidents: readonly string[],
): Promise<void> {
  await tx
    .updateTable('trips')
    .set({ incidents: JSON.stringify(incidents) })
    .where((eb) => eb.and({ agent, tool, tripped_at }))
    .execute();
}

export async function deleteTrip(tx: LeaseWriting, { agent, tool, tripped_at }: Trip): Promise<void> {
  await tx
    .deleteFrom('trips')
    .where((eb) => eb.and({ agent, tool, tripped_at }))
    .execute();
}
