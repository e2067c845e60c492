import { inBatches } from '../batches.ts';
import { insertRows, type Store, type Writing } from './database.ts';
import type { AgentRow, ReplicaRow } from './halt-tables.ts';

/** A lease as it was seen. A mark that is made from it does nothing if the replica has been heard since. */
export type SeenLease = Pick<
  ReplicaRow,
  'agent' | 'name' | 'heard_beat' | 'lease_ms' | 'ended_epoch' | 'left_at' | 'gone' | 'pid_space' | 'pid'
>;

export type Departure = Pick<ReplicaRow, 'gone'> & Partial<Pick<ReplicaRow, 'stated_by' | 'reason_id'>>;

/** Every replica of an agent that is remembered, with a lease or not. */
export function readReplicas(store: Store, agent: string): Promise<ReplicaRow[]> {
  return store.selectFrom('replicas').selectAll().where('agent', '=', agent).orderBy('name').execute();
}

export async function findReplicas(
  store: Store,
  agent: string,
  names: readonly string[],
): Promise<ReplicaRow[]> {
  const found: ReplicaRow[] = [];
  const ofAgent = store.selectFrom('replicas').selectAll().where('agent', '=', agent);
  for (const batch of inBatches(names)) found.push(...(await ofAgent.where('name', 'in', batch).execute()));
  return found;
}

/** The leases of all agents that have not been seen to end. */
export function readLeases(store: Store): Promise<SeenLease[]> {
  return store
    .selectFrom('replicas')
    .select(['agent', 'name', 'heard_beat', 'lease_ms', 'ended_epoch', 'left_at', 'gone', 'pid_space', 'pid'])
    .where('ended_epoch', 'is', null)
    .execute();
}

/** An agent's replicas that hold no lease, the last to be heard first. */
export function readEnded(store: Store, agent: string): Promise<ReplicaRow[]> {
  return store
    .selectFrom('replicas')
    .selectAll()
    .where('agent', '=', agent)
    .where('ended_epoch', 'is not', null)
    .orderBy('heard_beat', 'desc')
    .execute();
}

export function readAgent(store: Store, name: string): Promise<AgentRow | undefined> {
  return store.selectFrom('agents').selectAll().where('name', '=', name).executeTakeFirst();
}

/** Notes that replicas of an agent were heard. @param capturedAt Now, if any of them reports its capture. */
export function raiseBeat(tx: Writing, name: string, capturedAt: number | null): Promise<AgentRow> {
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
export async function putReplicas(tx: Writing, agent: string, rows: readonly ReplicaRow[]): Promise<void> {
  for (const batch of inBatches(rows)) {
    await deleteNamed(tx, agent, batch);
    // `insertRows` binds by position, so each row takes the first one's order of columns.
    const aligned = batch.map((row) => ({ ...batch[0], ...row }));
    await insertRows(tx, aligned, (some) => tx.insertInto('replicas').values(some));
  }
}

export async function forgetReplicas(tx: Writing, agent: string, rows: readonly ReplicaRow[]): Promise<void> {
  for (const batch of inBatches(rows)) await deleteNamed(tx, agent, batch);
  await deleteReasons(tx, rows);
}

export async function markLapsed(tx: Writing, { agent, name, heard_beat }: SeenLease): Promise<void> {
  await tx
    .updateTable('replicas')
    .set({ ended_epoch: tx.selectFrom('agents').select('epoch').where('name', '=', agent) })
    .where((eb) => eb.and({ agent, name, heard_beat }))
    .where('ended_epoch', 'is', null)
    .execute();
}

export async function markGone(
  tx: Writing,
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

/** Deletes the reasons that responders gave when they stated these replicas gone. */
export async function deleteReasons(tx: Writing, rows: readonly ReplicaRow[]): Promise<void> {
  for (const ids of inBatches(rows.flatMap(({ reason_id }) => reason_id ?? [])))
    await tx.deleteFrom('erasables').where('id', 'in', ids).execute();
}

async function deleteNamed(tx: Writing, agent: string, rows: readonly ReplicaRow[]): Promise<void> {
  const names = rows.map(({ name }) => name);
  await tx.deleteFrom('replicas').where('agent', '=', agent).where('name', 'in', names).execute();
}
