// The outbox of signals. A row is written in the transaction of the change itself, and deleted once Temporal has taken it.
import { randomUUID } from 'node:crypto';
import type { Store, Writing } from './database.ts';
import { UNDER_WAY } from './reversals.ts';

/** An incident, with its runbook's name, or else a purge or a run of reversals. */
export interface Addressee {
  id: string;
  runbook: string | null;
}

export interface Signal extends Addressee {
  token: string;
}

/** Has the workflow of this incident or purge read the store again. */
export async function queueSignal(tx: Writing, id: string): Promise<void> {
  const token = randomUUID();
  await tx
    .insertInto('signals')
    .values({ id, token })
    .onConflict((conflict) => conflict.column('id').doUpdateSet({ token }))
    .execute();
}

export function readSignals(store: Store, id?: string): Promise<Signal[]> {
  return store
    .selectFrom('signals')
    .leftJoin('incidents', 'incidents.id', 'signals.id')
    .select(['signals.id', 'token', 'runbook_name as runbook'])
    .$if(id !== undefined, (query) => query.where('signals.id', '=', id ?? ''))
    .execute();
}

/** Leaves the row if another change has come since it was read. */
export async function deleteSignal(tx: Writing, { id, token }: Signal): Promise<void> {
  await tx.deleteFrom('signals').where('id', '=', id).where('token', '=', token).execute();
}

/** The incidents, purges and runs of reversals that should have a running workflow. */
export async function readUnfinished(store: Store): Promise<Addressee[]> {
  const [incidents, purges, runs] = await Promise.all([
    store
      .selectFrom('incidents')
      .select(['id', 'runbook_name as runbook'])
      .where('state', '=', 'open')
      .execute(),
    store.selectFrom('purges').select('id').where('due_at', 'is not', null).execute(),
    store.selectFrom('reversals').select('run as id').distinct().where('state', 'in', UNDER_WAY).execute(),
  ]);
  return [...incidents, ...[...purges, ...runs].map(({ id }) => ({ id, runbook: null }))];
}
