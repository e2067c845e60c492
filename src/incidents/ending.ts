import { isDeepStrictEqual } from 'node:util';
import { ConflictError } from '../errors.ts';
import { captureGaps } from '../halts/coverage.ts';
import type { Caller } from '../roles.ts';
import type { Store, Writing } from '../store/database.ts';
import { updateIncident } from '../store/incidents.ts';
import { reversalsOf, UNDER_WAY } from '../store/reversals.ts';
import { readSteps } from '../store/steps.ts';
import type { IncidentState } from '../store/tables.ts';
import { addToTimeline } from '../store/timeline.ts';
import { count } from '../wording.ts';
import { readProofsAgain } from './steps/read-again.ts';
import { stopRunningSteps } from './steps/cancelling.ts';
import { commitDecision } from './commit.ts';
import { reviewOf, TOTALS_ALONE } from './effects.ts';
import { agentsOf, type Incident, readIncident, satisfies } from './incident.ts';
import { purgeBlockers } from './purging.ts';
import { readReversalsAgain } from './reversing/read-back.ts';
import type { Services } from './services.ts';

/** Why the incident cannot be closed yet. */
export async function blockersOf(services: Services, incident: Incident): Promise<string[]> {
  const { store } = services;
  const { undecided } = (await reviewOf(services, incident, TOTALS_ALONE)).totals;
  const underWay = (await reversalsOf(store, incident.id)).filter(({ state }) => UNDER_WAY.includes(state));
  return [
    ...(await stepBlockers(store, incident)),
    ...(await purgeBlockers(store, incident.id)),
    ...(underWay.length > 0 ? [`${count(underWay.length, 'reversal is', 'reversals are')} under way.`] : []),
    ...(undecided > 0
      ? [
          `${count(undecided, 'write has', 'writes have')} no disposition. See \`firebreak incident effects ${incident.id}\`.`,
        ]
      : []),
  ];
}

/** Closes an incident on proofs that are read now. It releases no halt. */
export async function closeIncident(
  services: Services,
  caller: Caller,
  incidentId: string,
  reason?: string,
): Promise<void> {
  await readReversalsAgain(services, incidentId);
  const unread = await readProofsAgain(services, incidentId);
  // Read before the transaction, which would otherwise hold up every lease while a large window is read.
  const before = await readIncident(services.store, incidentId);
  const windowEnd = before.windowEnd ?? Date.now();
  const blockers = [
    ...unread.map(
      (step) => `No worker has read the proof of ${step} again yet. See that one runs, and try again.`,
    ),
    ...(await blockersOf(services, { ...before, windowEnd })),
    ...(reason ? [] : await unreviewedLosses(services, before, windowEnd)),
  ];
  await commitDecision(services, caller, incidentId, 'close', async (tx, incident) => {
    const hasChanged = !isDeepStrictEqual(incident, before) || (await stepBlockers(tx, incident)).length > 0;
    if (blockers.length === 0 && hasChanged)
      blockers.push('It changed while its proofs were read. Try again.');
    if (blockers.length > 0)
      throw new ConflictError([`${incident.id} cannot be closed yet:`, ...blockers].join('\n  '));
    await end(tx, { ...incident, windowEnd }, 'closed', caller, reason);
  });
}

/** A review has its owner accept what capture lost. Where the runbook has none, whoever closes does, with a reason. */
async function unreviewedLosses(services: Services, incident: Incident, until: number): Promise<string[]> {
  if (incident.runbook.steps.some(({ action }) => services.plugins.action(action).reviewsEffects)) return [];
  const window = { since: incident.windowStart, until };
  const lost = await Promise.all(agentsOf(incident).map((agent) => captureGaps(services, agent, window)));
  return lost.flat().map((loss) => `${loss} To close all the same, say why with --reason.`);
}

/** Abandons an incident, and stops what its steps are doing. It releases no halt. */
export function cancelIncident(
  services: Services,
  caller: Caller,
  incidentId: string,
  reason: string,
): Promise<void> {
  return commitDecision(services, caller, incidentId, 'cancel', async (tx, incident) => {
    await stopRunningSteps(tx, services.project, incident.id);
    await end(tx, incident, 'cancelled', caller, reason);
  });
}

async function end(
  tx: Writing,
  { id, windowEnd }: Incident,
  state: IncidentState,
  caller: Caller,
  reason?: string,
): Promise<void> {
  const now = Date.now();
  await updateIncident(tx, id, { state, join_key: null, ended_at: now, window_end: windowEnd ?? now });
  await addToTimeline(tx, id, { actor: caller.name, kind: state, note: reason });
}

async function stepBlockers(store: Store, incident: Incident): Promise<string[]> {
  const rows = await readSteps(store, incident.id);
  return incident.runbook.steps
    .flatMap(({ id }) => rows.filter((row) => row.id === id && !satisfies(row.state)))
    .map(({ id, state, owner }) => `The step ${id} (${owner}) is ${state}.`);
}
