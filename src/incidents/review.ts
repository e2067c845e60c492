import { z } from 'zod';
import { settleWrites } from '../claims/settle.ts';
import { DeniedError, InputError } from '../errors.ts';
import type { Caller } from '../roles.ts';
import type { Plugins } from '../plugin/registry.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { Store, Writing } from '../store/database.ts';
import { queueSignal } from '../store/signals.ts';
import { readSteps } from '../store/steps.ts';
import type { StepRow } from '../store/tables.ts';
import { decidedSince, putDispositions } from '../store/dispositions.ts';
import { addToTimeline } from '../store/timeline.ts';
import { count } from '../wording.ts';
import { recheckNow, widen } from './steps/ageing.ts';
import { commitDecision } from './commit.ts';
import { Reason } from './decisions.ts';
import { Disposition, type Effect } from './effect.ts';
import { reviewOf } from './effects.ts';
import { type Incident, readIncident, stepOf, titleOf } from './incident.ts';
import { authorityOf, notTheOwner } from './ownership.ts';
import type { Step } from './runbook.ts';
import type { Services } from './services.ts';
import type { ListedWrite } from './window-writes.ts';

export const DispositionRequest = z.object({
  disposition: Disposition,
  reason: Reason,
  /** These effects, whatever was decided of them before. The other selectors pass over decided ones. */
  ids: z.array(z.string()).default([]),
  repeats: z.boolean().default(false),
  tool: z.string().optional(),
  all: z.boolean().default(false),
  /** What the caller saw of each write. One that has changed since is passed over. */
  expected: z.record(z.string(), Disposition.nullable()).optional(),
});
export type DispositionRequest = z.infer<typeof DispositionRequest>;

/** Gives the selected writes a disposition, and says how many there were, and which had changed meanwhile. */
export async function dispose(
  services: Services,
  caller: Caller,
  incidentId: string,
  disposal: DispositionRequest,
): Promise<{ disposed: number; passedOver: string[] }> {
  const { disposition, reason, ids, repeats, tool, all, expected = {} } = disposal;
  if (ids.length === 0 && !repeats && tool === undefined && !all) {
    throw new InputError('Say which writes: give their ids, or --repeats, --tool NAME or --all.');
  }
  // Read before the transaction, which would otherwise hold up every lease while a large window is read.
  const before = await readIncident(services.store, incidentId);
  const readAt = Date.now();
  const selected: ListedWrite[] = [];
  await reviewOf(services, before, { ...disposal, most: 0, onSelected: (write) => selected.push(write) });
  if (selected.length < new Set(ids).size)
    throw new InputError(
      'Not every id is of a write that is selected. `firebreak incident effects` lists them.',
    );
  const isAsSeen = (id: string, now: string | null): boolean =>
    !Object.hasOwn(expected, id) || expected[id] === now;
  const meant = selected.filter(({ effect }) => ids.length > 0 || effect.disposition === null);
  let chosen = meant.filter(({ effect }) => isAsSeen(effect.id, effect.disposition));
  for (const { effect } of chosen) checkNotDisproved(effect, disposition);

  await commitDecision(services, caller, incidentId, 'dispose', async (tx, incident) => {
    const reviews = await reviewSteps(tx, services.plugins, incident);
    const [review] = reviews;
    const authority = checkOwner(services, caller, reviews);

    const since = await decidedSince(tx, incident.id, readAt);
    chosen = chosen.filter(({ effect: { id } }) => !since.has(id) || isAsSeen(id, since.get(id) ?? null));
    const decided = { disposition, decided_by: caller.name, decided_at: Date.now() };
    await putDispositions(
      tx,
      incident.id,
      chosen.map(({ effect }) => effect.id),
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
    for (const row of [
      ...reviews,
      ...(await reversingSteps(tx, services.plugins, incident)).filter(({ state }) => state === 'verified'),
    ])
      if (row.state !== 'skipped' && row.waiting_for !== 'approval') await recheckNow(tx, row);
    return authority;
  });
  const unknown: TraceEvent[] = chosen.flatMap(({ effect, event }) =>
    effect.outcome === 'unknown' ? [event] : [],
  );
  // To say that a write should stand, or is a loss, is not to have seen that it happened. Its claim stays either way.
  if (disposition === 'no-effect') await settleWrites(services.leases, unknown, 'not-happened', caller.name);
  const disposed = new Set(chosen);
  return {
    disposed: disposed.size,
    passedOver: meant.flatMap((one) => (disposed.has(one) ? [] : one.effect.id)),
  };
}

function checkNotDisproved(
  { id, record, repeat, basis, disposition: now }: Effect,
  stated: Disposition,
): void {
  if (basis !== null && basis !== 'stated' && stated !== now)
    throw new InputError(
      `The write ${id} is ${now} by what the service says, and cannot be marked ${stated}.`,
    );
  if (stated === 'no-effect' && repeat !== 'deduplicated' && (record === 'found' || record === 'unseen'))
    throw new InputError(`The service has a record of the write ${id}, so it cannot be marked no-effect.`);
}

type TitledStep = StepRow & { title: string };

/** By what authority a caller acts for the owners of these steps. With no such step, any responder may. */
export function checkOwner(
  { project }: Services,
  caller: Caller,
  steps: readonly TitledStep[],
): 'allowed' | 'override' {
  const [step] = steps;
  if (!step) return 'allowed';
  const authority = authorityOf(
    project,
    caller,
    steps.map(({ owner }) => owner),
  );
  if (authority === 'denied') throw new DeniedError(notTheOwner(caller, step.owner, step.title));
  return authority;
}

/** Has the steps whose proof is about the writes read it again, since what is known of those has changed. */
export async function recheckReviews(tx: Writing, { plugins }: Services, incident: Incident): Promise<void> {
  const rows = [
    ...(await reviewSteps(tx, plugins, incident)),
    ...(await reversingSteps(tx, plugins, incident)),
  ];
  for (const row of rows)
    if (!['pending', 'skipped', 'failed'].includes(row.state)) await recheckNow(tx, row);
  await queueSignal(tx, incident.id);
}

export function reversingSteps(store: Store, plugins: Plugins, incident: Incident): Promise<TitledStep[]> {
  return stepsWhere(store, incident, ({ action }) => plugins.action(action).reversesEffects ?? false);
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

export function reviewSteps(store: Store, plugins: Plugins, incident: Incident): Promise<TitledStep[]> {
  return stepsWhere(store, incident, ({ action }) => plugins.action(action).reviewsEffects ?? false);
}

async function stepsWhere(
  store: Store,
  incident: Incident,
  fits: (step: Step) => boolean,
): Promise<TitledStep[]> {
  return (await readSteps(store, incident.id)).flatMap((row) => {
    const step = stepOf(incident, row.id);
    return fits(step) ? [{ ...row, title: titleOf(step) }] : [];
  });
}
