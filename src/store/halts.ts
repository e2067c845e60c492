import { inBatches } from '../batches.ts';
import { HaltScope, type LeaseRequest } from '../policy/halt.ts';
import type { Store, Writing } from './database.ts';
import type { ReplicaRow } from './halt-tables.ts';

/** A replica that has been silent for this long is no longer listed or waited for. */
const FORGET_REPLICA_MS = 3_600_000;

/** The columns that each request replaces. */
const REPORTED = [
  'epoch',
  'lease_until',
  'mode',
  'when_unreachable',
  'writes_in_flight',
  'prompt_version',
  'release',
  'left_at',
] as const;

/** One holder's halt of one agent. The agent is halted while it has any. */
export interface Halt {
  /** An incident's id, or a person's name. */
  holder: string;
  scope: HaltScope;
  /** A replica that has acknowledged this epoch, or a later one, knows of the halt. */
  epoch: number;
  placedAt: number;
}

/** Places a holder's halt or changes its scope. Placing the same halt again changes nothing. */
export async function placeHalt(tx: Writing, agent: string, holder: string, scope: HaltScope): Promise<void> {
  const stored = JSON.stringify(scope);
  const current = (await readHalts(tx, agent)).find((halt) => halt.holder === holder);
  if (current && JSON.stringify(current.scope) === stored) return;
  const halt = { scope: stored, epoch: await raiseEpoch(tx, agent), placed_at: Date.now() };
  await tx
    .insertInto('halts')
    .values({ agent, holder, ...halt })
    .onConflict((conflict) => conflict.columns(['agent', 'holder']).doUpdateSet(halt))
    .execute();
}

/** Returns whether this holder had a halt to release. */
export async function releaseHalt(tx: Writing, agent: string, holder: string): Promise<boolean> {
  const { numDeletedRows } = await tx
    .deleteFrom('halts')
    .where('agent', '=', agent)
    .where('holder', '=', holder)
    .executeTakeFirstOrThrow();
  if (numDeletedRows > 0) await raiseEpoch(tx, agent);
  return numDeletedRows > 0;
}

export async function readHalts(store: Store, agent: string): Promise<Halt[]> {
  const rows = await store
    .selectFrom('halts')
    .selectAll()
    .where('agent', '=', agent)
    .orderBy('epoch')
    .execute();
  return rows.map(({ holder, scope, epoch, placed_at }) => ({
    holder,
    scope: HaltScope.parse(JSON.parse(scope)),
    epoch,
    placedAt: placed_at,
  }));
}

/** Every agent that has asked for a lease or been halted, with its epoch. */
export async function readEpochs(store: Store): Promise<Map<string, number>> {
  const rows = await store.selectFrom('agents').selectAll().execute();
  return new Map(rows.map(({ name, epoch }) => [name, epoch]));
}

/** Records requests for leases. Each must be stored before it is answered, or a halt could miss the replica. */
export async function recordReplicas(
  tx: Writing,
  requests: readonly LeaseRequest[],
  leaseMsOf: (agent: string) => number,
): Promise<void> {
  const now = Date.now();
  if (requests.some(({ epoch }) => epoch === null)) {
    await tx
      .deleteFrom('replicas')
      .where('lease_until', '<', now - FORGET_REPLICA_MS)
      .execute();
  }
  // One statement cannot change a row twice, so a replica's last word stands for all, and a goodbye is last.
  const inOrder = requests.toSorted((a, b) => Number(a.leaving) - Number(b.leaving));
  const latest = new Map(inOrder.map((request) => [`${request.agent} ${request.replica}`, request]));
  const rows = [...latest.values()].map((request): ReplicaRow => ({
    agent: request.agent,
    name: request.replica,
    epoch: request.epoch,
    lease_until: request.leaving ? now : now + leaseMsOf(request.agent),
    mode: request.mode,
    when_unreachable: request.whenUnreachable,
    writes_in_flight: request.writesInFlight,
    prompt_version: request.promptVersion ?? null,
    release: request.release ?? null,
    left_at: request.leaving ? now : null,
  }));
  for (const batch of inBatches(rows)) {
    await tx
      .insertInto('agents')
      .values([...new Set(batch.map(({ agent }) => agent))].map((name) => ({ name, epoch: 0 })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    await tx
      .insertInto('replicas')
      .values(batch)
      .onConflict((conflict) =>
        conflict
          .columns(['agent', 'name'])
          .doUpdateSet((eb) => Object.fromEntries(REPORTED.map((name) => [name, eb.ref(`excluded.${name}`)])))
          // A poll that was overtaken by the goodbye must not bring the replica back.
          .where('replicas.left_at', 'is', null),
      )
      .execute();
  }
}

export function readReplicas(store: Store, agent: string): Promise<ReplicaRow[]> {
  return store
    .selectFrom('replicas')
    .selectAll()
    .where('agent', '=', agent)
    .where('lease_until', '>=', Date.now() - FORGET_REPLICA_MS)
    .orderBy('name')
    .execute();
}

async function raiseEpoch(tx: Writing, agent: string): Promise<number> {
  const { epoch } = await tx
    .insertInto('agents')
    .values({ name: agent, epoch: 1 })
    .onConflict((conflict) =>
      conflict.column('name').doUpdateSet((eb) => ({ epoch: eb('agents.epoch', '+', 1) })),
    )
    .returning('epoch')
    .executeTakeFirstOrThrow();
  return epoch;
}
