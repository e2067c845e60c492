import { setImmediate as nextTurn } from 'node:timers/promises';
import { inBatches } from '../batches.ts';
import type { Store, Writing } from './database.ts';
import type { EventTables } from './event-tables.ts';

const PAGE_ROWS = 2000;

type Decided = Pick<EventTables['dispositions'], 'disposition' | 'decided_by'>;

/** What has been decided of an incident's writes, by their ids. */
export async function readDispositions(store: Store, incidentId: string): Promise<Map<string, Decided>> {
  const decided = new Map<string, Decided>();
  for (let after = ''; ; await nextTurn()) {
    const page = await store
      .selectFrom('dispositions')
      .select(['effect_id', 'disposition', 'decided_by'])
      .where('incident_id', '=', incidentId)
      .where('effect_id', '>', after)
      .orderBy('effect_id')
      .limit(PAGE_ROWS)
      .execute();
    for (const row of page) decided.set(row.effect_id, row);
    const last = page[PAGE_ROWS - 1];
    if (!last) return decided;
    after = last.effect_id;
  }
}

/** Records one decision for each of these writes, in place of any earlier one. */
export async function putDispositions(
  tx: Writing,
  incident_id: string,
  effectIds: readonly string[],
  decided: Decided & { decided_at: number },
): Promise<void> {
  for (const batch of inBatches(effectIds)) {
    await tx
      .insertInto('dispositions')
      .values(batch.map((effect_id) => ({ incident_id, effect_id, ...decided })))
      .onConflict((conflict) => conflict.columns(['incident_id', 'effect_id']).doUpdateSet(decided))
      .execute();
  }
}
