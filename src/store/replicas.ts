import { inBatches } from '../batches.ts';
import { insertRows } from './connection.ts';
import type { LeaseStore, LeaseWriting } from './leases.ts';
import type { AgentRow, ReplicaRow } from './halt-tables.ts';

/** A lease as it was seen. A mark that is made from it does nothing if the replica has been heard since. */
export type SeenLease = Pick<
  ReplicaRow,
  'agent' | 'name' | 'heard_beat' | 'lease_ms' | 'ended_epoch' | 'left_at' | 'gone' | 'pid_space' | 'pid'
>;

export type Departure = Pick<ReplicaRow, 'gone'> & Partial<Pick<ReplicaRow, 'stated_by' | 'reason_id'>>;

/** Every replica of an agent that is remembered, with a lease or not. */
export function readReplicas(leases: LeaseStore, agent: string): Promise<ReplicaRow[]> {
  return leases.selectFrom('replicas').selectAll().where('agent', '=', agent).orderBy('name').execute();
}

export async function findReplicas(
  leases: LeaseStore,
  agent: string,
  names: readonly string[],
): Promise<ReplicaRow[]> {
  const found: ReplicaRow[] = [];
  const ofAgent = leases.selectFrom('replicas').selectAll().where('agent', '=', agent);
  for (const batch of inBatches(names)) found.push(...(await ofAgent.where('name', 'in', batch).execute()));
  return found;
}

/** The leases of all agents that have not been seen to end. */
export function readLeases(leases: LeaseStore): Promise<SeenLease[]> {
  return leases
    .selectFrom('replicas')
    .select(['agent', 'name', 'heard_beat', 'lease_ms', 'ended_epoch', 'left_at', 'gone', 'pid_space', 'pid'])
    .where('ended_epoch', 'is', null)
    .execute();
}

/** An agent's replicas that hold no lease, the last to be heard first. */
export function readEnded(leases: LeaseStore, agent: string): Promise<ReplicaRow[]> {
  return leases
    .selectFrom('replicas')
    .selectAll()
    .where('agent', '=', agent)
    .where('ended_epoch', 'is not', null)
    .orderBy('heard_beat', 'desc')
    .execute();
}

export function readAgent(leases: LeaseStore, name: string): Promise<AgentRow | undefined> {
  return leases.selectFrom('agents').selectAll().where('name', '=', name).executeTakeFirst();
}

/** Notes that replicas of an agent were heard. @param capturedAt Now, if any of them reports its capture. */
export function raiseBeat(tx: LeaseWriting, name: string, capturedAt: number | null): Promise<AgentRow> {
  return tx
    .insertInto('agents')
    .values({ name, epoch: 0, beat: 1, captured_since: capturedAt })
    .onConflict((conflict) =>
      conflict.column('name').doUpdateSet((eb) => ({
        beat: eb('agents.beat', '+', 1),
        captured_since: eb.fn.coalesce('agents.captured_since', 'excluded.captured_since'),
      })),
    )
    .returningAll()
    .executeTakeFirstOrThrow();
}

/** Stores these replicas of one agent in place of any of their names. */
export async function putReplicas(
  tx: LeaseWriting,
  agent: string,
  rows: readonly ReplicaRow[],
): Promise<void> {
  for (const batch of inBatches(rows)) {
    await deleteNamed(tx, agent, batch);
    // `insertRows` binds by position, so each row takes the first one's order of columns.
    const aligned = batch.map((row) => ({ ...batch[0], ...row }));
    await insertRows(tx, aligned, (some) => tx.insertInto('replicas').values(some));
  }
}

export async function forgetReplicas(
  tx: LeaseWriting,
  agent: string,
  rows: readonly ReplicaRow[],
): Promise<void> {
  for (const batch of inBatches(rows)) await deleteNamed(tx, agent, batch);
}

export async function markLapsed(tx: LeaseWriting, { agent, name, heard_beat }: SeenLease): Promise<void> {
  await tx
    .updateTable('replicas')
    .set({ ended_epoch: tx.selectFrom('agents').select('epoch').where('name', '=', agent) })
    .where((eb) => eb.and({ agent, name, heard_beat }))
    .where('ended_epoch', 'is', null)
    .execute();
}

export async function markGone(
  tx: LeaseWriting,
  { agent, name, heard_beat }: SeenLease,
  departure: Departure,
): Promise<void> {
  await tx
    .updateTable('replicas')
    .set({ ...departure, gone_at: Date.now() })
    .where((eb) => eb.and({ agent, name, heard_beat }))
    .where('gone', 'is', null)
    .execute();
}

async function deleteNamed(tx: LeaseWriting, agent: string, rows: readonly ReplicaRow[]): Promise<void> {
  const names = rows.map(({ name }) => name);
  await tx.deleteFrom('replicas').where('agent', '=', agent).where('name', 'in', names).execute();
}
