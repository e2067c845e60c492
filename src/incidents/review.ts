import { z } from 'zod';
import { inBatches } from '../batches.ts';
import { DeniedError, InputError } from '../errors.ts';
import type { Caller } from '../policy/roles.ts';
import type { Writing } from '../store/database.ts';
import { updateIncident } from '../store/incidents.ts';
import { readSteps, updateStep } from '../store/steps.ts';
import type { StepRow } from '../store/tables.ts';
import { addToTimeline } from '../store/timeline.ts';
import { count } from '../wording.ts';
import { commitDecision } from './deciding.ts';
import { Reason } from './decisions.ts';
import { Disposition, listEffects, selectEffects } from './effects.ts';
import { agentsOf, type Incident, readIncident, stepOf } from './incident.ts';
import { footingOf, notTheOwner } from './ownership.ts';
import type { Services } from './services.ts';

export const Disposal = z.object({
  disposition: Disposition,
  reason: Reason,
  /** These effects, whatever was decided of them before. The other selectors pass over decided ones. */
  ids: z.array(z.string()).default([]),
  repeats: z.boolean().default(false),
  tool: z.string().optional(),
  all: z.boolean().default(false),
});
export type Disposal = z.infer<typeof Disposal>;

/** Gives the selected writes a disposition, and says how many there were. */
export async function dispose(
  services: Services,
  caller: Caller,
  incidentId: string,
  disposal: Disposal,
): Promise<number> {
  const { disposition, reason, ids, repeats, tool, all } = disposal;
  if (ids.length === 0 && !repeats && tool === undefined && !all) {
    throw new InputError('Say which writes: give their ids, or --repeats, --tool NAME or --all.');
  }
  // Read before the transaction, which would otherwise hold up every lease while a large window is read.
  const before = await readIncident(services.store, incidentId);
  const { effects } = await listEffects(services.store, before, agentsOf(before));
  const selected = selectEffects(effects, disposal);
  if (selected.length < new Set(ids).size)
    throw new InputError(
      'Not every id is of a write that is selected. `firebreak incident effects` lists them.',
    );
  const chosen = selected.filter((effect) => ids.length > 0 || effect.disposition === null);

  await commitDecision(services, caller, incidentId, 'dispose', async (tx, incident) => {
    const reviews = await reviewSteps(tx, incident);
    const [review] = reviews;
    const footing = review
      ? footingOf(
          services.project,
          caller,
          reviews.map(({ owner }) => owner),
        )
      : 'allowed';
    if (footing === 'denied')
      throw new DeniedError(notTheOwner(caller, review?.owner ?? '', review?.id ?? ''));

    const decided = { disposition, decided_by: caller.name, decided_at: Date.now() };
    for (const batch of inBatches(chosen)) {
      await tx
        .insertInto('dispositions')
        .values(batch.map(({ id }) => ({ incident_id: incident.id, effect_id: id, ...decided })))
        .onConflict((conflict) => conflict.columns(['incident_id', 'effect_id']).doUpdateSet(decided))
        .execute();
    }
    const detail = `${count(chosen.length, 'write')}: ${disposition}.`;
    await addToTimeline(tx, incident.id, {
      step: review?.id,
      actor: caller.name,
      kind: 'disposed',
      detail,
      note: reason,
    });
    await lookAgainAt(tx, reviews);
    return footing;
  });
  return chosen.length;
}

/** Moves the window's start back. It never narrows, so no write can be hidden from the review. */
export function widenWindow(
  services: Services,
  caller: Caller,
  incidentId: string,
  sinceMs: number,
): Promise<void> {
  return commitDecision(services, caller, incidentId, 'widen', async (tx, incident) => {
    const start = Math.max(0, Date.now() - sinceMs);
    if (start >= incident.windowStart) return;
    await updateIncident(tx, incident.id, { window_start: start });
    await addToTimeline(tx, incident.id, {
      actor: caller.name,
      kind: 'widened',
      detail: `The window now starts at ${new Date(start).toISOString()}.`,
    });
    await lookAgainAt(tx, await reviewSteps(tx, incident));
  });
}

async function reviewSteps(tx: Writing, incident: Incident): Promise<StepRow[]> {
  return (await readSteps(tx, incident.id)).filter(
    ({ id }) => stepOf(incident, id).action === 'review-effects',
  );
}

async function lookAgainAt(tx: Writing, reviews: StepRow[]): Promise<void> {
  for (const row of reviews) {
    if (row.state === 'skipped' || row.waiting_for === 'approval') continue;
    // A pass that began before this change must not write its older count.
    await updateStep(tx, row, { check_at: Date.now(), turn: row.turn + 1 });
  }
}
