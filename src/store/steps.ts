import { hostname } from 'node:os';
import { z } from 'zod';
import type { Store, Writing } from './database.ts';
import type { AttemptRow, StepRow } from './tables.ts';

export type StepKey = Pick<StepRow, 'incident_id' | 'id'>;

export function readSteps(store: Store, incidentId: string): Promise<StepRow[]> {
  return store.selectFrom('steps').selectAll().where('incident_id', '=', incidentId).execute();
}

export function readStep(store: Store, { incident_id, id }: StepKey): Promise<StepRow> {
  return store
    .selectFrom('steps')
    .selectAll()
    .where('incident_id', '=', incident_id)
    .where('id', '=', id)
    .executeTakeFirstOrThrow();
}

export async function updateStep(
  tx: Writing,
  { incident_id, id }: StepKey,
  change: Partial<StepRow>,
): Promise<void> {
  await tx
    .updateTable('steps')
    .set(change)
    .where('incident_id', '=', incident_id)
    .where('id', '=', id)
    .execute();
}

/** Oldest first. */
export function readAttempts(store: Store, { incident_id, id }: StepKey): Promise<AttemptRow[]> {
  return store
    .selectFrom('attempts')
    .selectAll()
    .where('incident_id', '=', incident_id)
    .where('step_id', '=', id)
    .orderBy('number')
    .execute();
}

/** Claims the attempt with this number. Of all who try, one gets it and the rest get nothing. */
export function claimAttempt(tx: Writing, step: StepKey, number: number): Promise<AttemptRow | undefined> {
  return tx
    .insertInto('attempts')
    .values({
      incident_id: step.incident_id,
      step_id: step.id,
      number,
      claimed_at: Date.now(),
      host: hostname(),
      worker_pid: process.pid,
    })
    .onConflict((conflict) => conflict.doNothing())
    .returningAll()
    .executeTakeFirst();
}

export async function updateAttempt(
  tx: Writing,
  attempt: AttemptRow,
  change: Partial<AttemptRow>,
): Promise<void> {
  await tx
    .updateTable('attempts')
    .set(change)
    .where('incident_id', '=', attempt.incident_id)
    .where('step_id', '=', attempt.step_id)
    .where('number', '=', attempt.number)
    .execute();
}

/** Sets a step's attempts aside, so that it is verified and then applied anew. Says whether it had any. */
export async function voidAttempts(tx: Writing, { incident_id, id }: StepKey): Promise<boolean> {
  const { numUpdatedRows } = await tx
    .updateTable('attempts')
    .set({ outcome: 'void' })
    .where('incident_id', '=', incident_id)
    .where('step_id', '=', id)
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}

/** The sentences in a step's `uncovered` or `accepted`. */
export function sentencesIn(column: string | null): string[] {
  return z.array(z.string()).parse(JSON.parse(column ?? '[]'));
}
