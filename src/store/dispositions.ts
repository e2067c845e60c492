import { setImmediate as nextTurn } from 'node:timers/promises';
import { inBatches } from '../batches.ts';
import type { Store, Writing } from './database.ts';
import type { EventTables } from './event-tables.ts';

const PAGE_ROWS = 2000;

export type Decided = Pick<EventTables['dispositions'], 'disposition' | 'decided_by' | 'decided_at'>;

/** What has been decided of an incident's writes, by their ids. */
export async function readDispositions(store: Store, incidentId: string): Promise<Map<string, Decided>> {
  const decided = new Map<string, Decided>();
  for (let after = ''; ; await nextTurn()) {
    const page = await store
      .selectFrom('dispositions')
      .select(['effect_id', 'disposition', 'decided_by', 'decided_at'])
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

/** The dispositions that have been given at or after a time, by their writes' ids. */
export async function decidedSince(
  store: Store,
  incidentId: string,
  time: number,
): Promise<Map<string, string>> {
  const rows = await store
    .selectFrom('dispositions')
    .select(['effect_id', 'disposition'])
    .where('incident_id', '=', incidentId)
    .where('decided_at', '>=', time)
    .execute();
  return new Map(rows.map(({ effect_id, disposition }) => [effect_id, disposition]));
}

/** Those of these writes that a person has said, in any incident, do not stand. */
export async function statedGone(store: Store, effectIds: readonly string[]): Promise<Set<string>> {
  const gone = new Set<string>();
  for (const batch of inBatches(effectIds)) {
    const rows = await store
      .selectFrom('dispositions')
      .select('effect_id')
      .where('effect_id', 'in', batch)
      .where('disposition', 'in', ['reversed', 'no-effect'])
      .execute();
    for (const { effect_id } of rows) gone.add(effect_id);
  }
  return gone;
}

/** Records one decision for each of these writes, in place of any earlier one. */
export async function putDispositions(
  tx: Writing,
  incident_id: string,
  effectIds: readonly string[],
  decided: Decided,
): Promise<void> {
  for (const batch of inBatches(effectIds)) {
    await tx
      .insertInto('dispositions')
      .values(batch.map((effect_id) => ({ incident_id, effect_id, ...decided })))
      .onConflict((conflict) => conflict.columns(['incident_id', 'effect_id']).doUpdateSet(decided))
      .execute();
  }
}
