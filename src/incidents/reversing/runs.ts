// A run is one approved plan of reversals. Its workflow is `workflows/reversal.ts`.
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { ConflictError } from '../../errors.ts';
import type { Caller } from '../../roles.ts';
import { type Store, write, type Writing } from '../../store/database.ts';
import {
  addReversals,
  moveReversal,
  type NewReversal,
  readReversals,
  reversalsIn,
  RUN_PREFIX,
  targetsIn,
  UNDER_WAY,
} from '../../store/reversals.ts';
import type { ReversalRow } from '../../store/review-tables.ts';
import { queueSignal } from '../../store/signals.ts';
import { addToTimeline } from '../../store/timeline.ts';
import { commitDecision } from '../commit.ts';
import { checkSecondPerson, Reason } from '../decisions.ts';
import { effectId } from '../effect.ts';
import { agentsOf, type Incident, readIncident, stepOf } from '../incident.ts';
import { checkOwner, recheckReviews, reversingSteps, reviewSteps } from '../review.ts';
import type { Services } from '../services.ts';
import { planReversal, type PlannedReversal, ReversalSelection } from './plan.ts';
import { describePlan, proofOf, type ReversalView } from './words.ts';

/** Few enough that one round adds little to a workflow's history. */
const REVERSALS_PER_ROUND = 50;

export const ReversalRequest = ReversalSelection.extend({
  /** The digest of the plan that the person saw. */
  plan: z.string(),
  reason: Reason,
});
export type ReversalRequest = z.infer<typeof ReversalRequest>;

/** The targets that a run has yet to send, and to read back. */
export interface Round {
  toSend: string[];
  toRead: string[];
}

/** By what authority a caller reverses an incident's writes. Throws if on none. */
export async function checkMayReverse(
  store: Store,
  services: Services,
  caller: Caller,
  incident: Incident,
): Promise<'allowed' | 'override'> {
  const reversing = await reversingSteps(store, services.plugins, incident);
  const steps = reversing.length > 0 ? reversing : await reviewSteps(store, services.plugins, incident);
  const authority = checkOwner(services, caller, steps);
  if (reversing.some(({ id }) => stepOf(incident, id).approval === 'second-person'))
    checkSecondPerson(caller, incident);
  return authority;
}

/** An owner's approval of a plan. Gives the id of its run. */
export async function approveReversal(
  services: Services,
  caller: Caller,
  before: Incident,
  request: ReversalRequest,
): Promise<string> {
  // Read before the transaction, which would otherwise hold up every write while a large window is read.
  const plan = await planReversal(services, before, agentsOf(before), request);
  let run = '';
  await commitDecision(services, caller, before.id, 'reverse', async (tx, incident) => {
    const authority = await checkMayReverse(tx, services, caller, incident);
    if (plan.digest !== request.plan)
      throw new ConflictError(
        'The plan has changed since it was shown, so nothing was reversed. Read it again.',
      );
    run = await startRun(tx, incident.id, caller.name, plan.reversals);
    const detail = describePlan(plan).join(' ');
    await addToTimeline(tx, incident.id, {
      actor: caller.name,
      kind: 'reversing',
      detail,
      note: request.reason,
    });
    return authority;
  });
  services.bus.emit('queued', run);
  return run;
}

/** Queues the reversals that nobody else has taken up since they were planned. */
export async function startRun(
  tx: Writing,
  incident_id: string,
  approved_by: string,
  planned: readonly PlannedReversal[],
): Promise<string> {
  const run = RUN_PREFIX + randomBytes(5).toString('hex');
  const known = await readReversals(
    tx,
    planned.map(({ target }) => target),
  );
  const rowOf = ({ target, tool, span, keeps }: PlannedReversal): NewReversal => ({
    target,
    run,
    incident_id,
    tool,
    span,
    keeps,
    approved_by,
    state: 'queued',
  });
  await addReversals(tx, planned.filter(({ target }) => !known.has(target)).map(rowOf));
  for (const one of planned) {
    const row = known.get(one.target);
    if (!row || row.attempts !== one.attempts || row.state === 'proven' || UNDER_WAY.includes(row.state))
      continue;
    await moveReversal(
      tx,
      row,
      one.does === 'send' ? rowOf(one) : { run, incident_id, span: one.span, state: 'sent' },
    );
  }
  if (planned.length > 0) await queueSignal(tx, run);
  return run;
}

export async function nextRound(store: Store, run: string): Promise<Round> {
  return {
    toSend: await targetsIn(store, run, 'queued', REVERSALS_PER_ROUND),
    toRead: await targetsIn(store, run, 'sent', REVERSALS_PER_ROUND),
  };
}

/** Puts what came of a run on the timeline, and has the review read again. */
export async function endRun(services: Services, run: string): Promise<void> {
  const rows = await reversalsIn(services.store, run);
  const [first] = rows;
  if (!first) return;
  const { detail, uncovered = [] } = proofOf(rows.map(viewReversal));
  await write(services.store, async (tx) => {
    const incident = await readIncident(tx, first.incident_id);
    await addToTimeline(tx, incident.id, {
      kind: 'read-back',
      detail: [detail, ...uncovered].join(' ').trim(),
    });
    if (incident.state === 'open') await recheckReviews(tx, services, incident);
  });
  services.bus.emit('decided', first.incident_id);
}

export function viewReversal({ span, tool, state, proof, proof_at }: ReversalRow): ReversalView {
  return { effect: effectId(span), tool, state, detail: proof, at: proof_at };
}
