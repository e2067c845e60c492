import { z } from 'zod';
import { DeniedError, InputError } from '../errors.ts';
import type { Caller } from '../roles.ts';
import type { Plugins } from '../plugin/registry.ts';
import type { Writing } from '../store/database.ts';
import { readSteps } from '../store/steps.ts';
import type { StepRow } from '../store/tables.ts';
import { putDispositions } from '../store/dispositions.ts';
import { addToTimeline } from '../store/timeline.ts';
import { count } from '../wording.ts';
import { recheckNow, widen } from './steps/ageing.ts';
import { commitDecision } from './commit.ts';
import { Reason } from './decisions.ts';
import { Disposition, reviewOf } from './effects.ts';
import { type Incident, readIncident, stepOf } from './incident.ts';
import { authorityOf, notTheOwner } from './ownership.ts';
import type { Services } from './services.ts';

export const DispositionRequest = z.object({
  disposition: Disposition,
  reason: Reason,
  /** These effects, whatever was decided of them before. The other selectors pass over decided ones. */
  ids: z.array(z.string()).default([]),
  repeats: z.boolean().default(false),
  tool: z.string().optional(),
  all: z.boolean().default(false),
});
export type DispositionRequest = z.infer<typeof DispositionRequest>;

/** Gives the selected writes a disposition, and says how many there were. */
export async function dispose(
  services: Services,
  caller: Caller,
  incidentId: string,
  disposal: DispositionRequest,
): Promise<number> {
  const { disposition, reason, ids, repeats, tool, all } = disposal;
  if (ids.length === 0 && !repeats && tool === undefined && !all) {
    throw new InputError('Say which writes: give their ids, or --repeats, --tool NAME or --all.');
  }
  // Read before the transaction, which would otherwise hold up every lease while a large window is read.
  const before = await readIncident(services.store, incidentId);
  const { effects: selected } = await reviewOf(services, before, disposal);
  if (selected.length < new Set(ids).size)
    throw new InputError(
      'Not every id is of a write that is selected. `firebreak incident effects` lists them.',
    );
  const chosen = selected.filter((effect) => ids.length > 0 || effect.disposition === null);

  await commitDecision(services, caller, incidentId, 'dispose', async (tx, incident) => {
    const reviews = await reviewSteps(tx, services.plugins, incident);
    const [review] = reviews;
    const authority = review
      ? authorityOf(
          services.project,
          caller,
          reviews.map(({ owner }) => owner),
        )
      : 'allowed';
    if (authority === 'denied')
      throw new DeniedError(notTheOwner(caller, review?.owner ?? '', review?.id ?? ''));

    const decided = { disposition, decided_by: caller.name, decided_at: Date.now() };
    await putDispositions(
      tx,
      incident.id,
      chosen.map(({ id }) => id),
      decided,
    );
    const detail = `${count(chosen.length, 'write')}: ${disposition}.`;
    await addToTimeline(tx, incident.id, {
      step: review?.id,
      actor: caller.name,
      kind: 'disposed',
      detail,
      note: reason,
    });
    for (const row of reviews)
      if (row.state !== 'skipped' && row.waiting_for !== 'approval') await recheckNow(tx, row);
    return authority;
  });
  return chosen.length;
}

/** A person's request for a window that starts this long ago. */
export function widenWindow(
  services: Services,
  caller: Caller,
  incidentId: string,
  sinceMs: number,
): Promise<void> {
  return commitDecision(services, caller, incidentId, 'widen', (tx, incident) =>
    widen(tx, services, incident, Math.max(0, Date.now() - sinceMs), caller.name),
  );
}

async function reviewSteps(tx: Writing, plugins: Plugins, incident: Incident): Promise<StepRow[]> {
  return (await readSteps(tx, incident.id)).filter(
    ({ id }) => plugins.action(stepOf(incident, id).action).reviewsEffects,
  );
}
