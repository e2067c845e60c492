import { setImmediate as nextTurn } from 'node:timers/promises';
import { sql } from 'kysely';
import { inBatches } from '../batches.ts';
import { insertRows } from './connection.ts';
import { type Store, write, type Writing } from './database.ts';
import type { FindingRow, ReconciliationRow } from './review-tables.ts';

const PAGE_ROWS = 200;
const ROWS_PER_DELETE = 2000;

type Take = Pick<ReconciliationRow, 'incident_id' | 'tool' | 'take'>;

export function readReconciliations(store: Store, incidentId: string): Promise<ReconciliationRow[]> {
  return store
    .selectFrom('reconciliations')
    .selectAll()
    .where('incident_id', '=', incidentId)
    .orderBy('tool')
    .execute();
}

export async function putReconciliation(tx: Writing, row: ReconciliationRow): Promise<void> {
  await tx
    .insertInto('reconciliations')
    .values(row)
    .onConflict((conflict) => conflict.columns(['incident_id', 'tool']).doUpdateSet(row))
    .execute();
}

export function addFindings(tx: Writing, rows: readonly FindingRow[]): Promise<void> {
  return insertRows(tx, rows, (some) =>
    tx
      .insertInto('findings')
      .values(some)
      .onConflict((conflict) => conflict.doNothing()),
  );
}

export async function readFindings(
  store: Store,
  { incident_id, tool, take }: Take,
  spans: readonly string[],
): Promise<FindingRow[]> {
  const query = store
    .selectFrom('findings')
    .selectAll()
    .where((eb) => eb.and({ incident_id, tool, take }));
  const rows: FindingRow[] = [];
  for (const some of inBatches(spans)) rows.push(...(await query.where('span', 'in', some).execute()));
  return rows;
}

/** The records that no captured write explains, a page at a time. */
export async function* readUnseen(
  store: Store,
  { incident_id, tool, take }: Take,
): AsyncGenerator<FindingRow[]> {
  for (let after: string | undefined = ''; after !== undefined; await nextTurn()) {
    const page: FindingRow[] = await store
      .selectFrom('findings')
      .selectAll()
      .where((eb) => eb.and({ incident_id, tool, take }))
      .where(sql<boolean>`finding = 'unseen'`)
      .where('span', '>', after)
      .orderBy('span')
      .limit(PAGE_ROWS)
      .execute();
    yield page;
    after = page[PAGE_ROWS - 1]?.span;
  }
}

/** Deletes the findings of the takes before this one, in pieces, so that no other write waits long. */
export async function deleteEarlierFindings(store: Store, { incident_id, tool, take }: Take): Promise<void> {
  for (let deleted = ROWS_PER_DELETE; deleted === ROWS_PER_DELETE; await nextTurn()) {
    const { numAffectedRows } = await write(store, (tx) =>
      sql`
        delete from findings where (incident_id, tool, take, span) in (
          select incident_id, tool, take, span from findings
          where incident_id = ${incident_id} and tool = ${tool} and take < ${take} limit ${ROWS_PER_DELETE}
        )`.execute(tx),
    );
    deleted = Number(numAffectedRows);
  }
}

/** The repeats that only the records showed. One that two incidents list counts once. */
export async function countNewRepeats(
  store: Store,
): Promise<{ agent: string; tool: string; count: number }[]> {
  const { rows } = await sql<{ agent: string; tool: string; count: number }>`
    select agent, tool, count(distinct span) as count
    from reconciliations join findings using (incident_id, tool, take)
    where is_new_repeat = 1 group by agent, tool`.execute(store);
  return rows;
}
