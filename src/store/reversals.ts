import { inBatches } from '../batches.ts';
import type { Store, Writing } from './database.ts';
import type { ReversalRow, ReversalState } from './review-tables.ts';

export const UNDER_WAY: readonly ReversalState[] = ['queued', 'sent'];

/** What a run's id begins with, which tells its workflow from a purge's. */
export const RUN_PREFIX = 'rev-';

export type NewReversal = Pick<
  ReversalRow,
  'target' | 'run' | 'incident_id' | 'tool' | 'span' | 'keeps' | 'approved_by' | 'state'
>;

export async function hasReversals(store: Store): Promise<boolean> {
  return (await store.selectFrom('reversals').select('target').limit(1).executeTakeFirst()) !== undefined;
}

export async function readReversals(
  store: Store,
  targets: readonly string[],
): Promise<Map<string, ReversalRow>> {
  const found = new Map<string, ReversalRow>();
  for (const some of inBatches(targets))
    for (const row of await store.selectFrom('reversals').selectAll().where('target', 'in', some).execute())
      found.set(row.target, row);
  return found;
}

export function readReversal(store: Store, target: string): Promise<ReversalRow> {
  return store.selectFrom('reversals').selectAll().where('target', '=', target).executeTakeFirstOrThrow();
}

export function reversalsOf(store: Store, incidentId: string): Promise<ReversalRow[]> {
  return store
    .selectFrom('reversals')
    .selectAll()
    .where('incident_id', '=', incidentId)
    .orderBy('span')
    .execute();
}

/** The first few reversals of a run that are in this state. */
export async function targetsIn(
  store: Store,
  run: string,
  state: ReversalState,
  most: number,
): Promise<string[]> {
  const rows = await store
    .selectFrom('reversals')
    .select('target')
    .where((eb) => eb.and({ state, run }))
    .limit(most)
    .execute();
  return rows.map(({ target }) => target);
}

export function reversalsIn(store: Store, run: string): Promise<ReversalRow[]> {
  return store.selectFrom('reversals').selectAll().where('run', '=', run).execute();
}

/** When a reversal of this tool was last claimed, in any run. */
export async function lastClaimOf(store: Store, tool: string): Promise<number> {
  const { last } = await store
    .selectFrom('reversals')
    .select(({ fn }) => fn.max<number | null>('claimed_at').as('last'))
    .where('tool', '=', tool)
    .executeTakeFirstOrThrow();
  return last ?? 0;
}

export async function addReversals(tx: Writing, rows: readonly NewReversal[]): Promise<void> {
  for (const some of inBatches(rows))
    await tx
      .insertInto('reversals')
      .values(some.map((row) => ({ ...row, attempts: 0 })))
      .execute();
}

/** Changes a reversal only if it is still where it was seen. Of all who try, one gets the new row. */
export function moveReversal(
  tx: Writing,
  { target, run, state, attempts }: Pick<ReversalRow, 'target' | 'run' | 'state' | 'attempts'>,
  change: Partial<ReversalRow>,
): Promise<ReversalRow | undefined> {
  return tx
    .updateTable('reversals')
    .set(change)
    .where((eb) => eb.and({ target, run, state, attempts }))
    .returningAll()
    .executeTakeFirst();
}
