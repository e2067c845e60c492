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
import { type Blocker, purgeBlockers } from './purging.ts';
import { readReversalsAgain } from './reversing/read-back.ts';
import type { Services } from './services.ts';

/** Why the incident cannot be closed yet. */
export async function blockersOf(services: Services, incident: Incident): Promise<Blocker[]> {
  const { store } = services;
  const { undecided } = (await reviewOf(services, incident, TOTALS_ALONE)).totals;
  const underWay = (await reversalsOf(store, incident.id)).filter(({ state }) => UNDER_WAY.includes(state));
  return [
    ...(await stepBlockers(store, incident)),
    ...(await purgeBlockers(store, incident.id)),
    ...(underWay.length > 0
      ? [{ reason: `${count(underWay.length, 'reversal is', 'reversals are')} under way.` }]
      : []),
    ...(undecided > 0
      ? [
          {
            reason: `${count(undecided, 'write has', 'writes have')} no disposition.`,
            command: `incident effects ${incident.id}`,
          },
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
  const losses = reason ? [] : await lossesToAccept(services, before, windowEnd);
  const blockers: Blocker[] = [
    ...unread.map((step) => ({
      reason: `No worker has read the proof of ${step} again yet. See that one runs, and try again.`,
    })),
    ...(await blockersOf(services, { ...before, windowEnd })),
    ...losses.map((loss) => ({
      reason: `${loss} To close all the same, give a reason.`,
      command: `incident close ${before.id} --reason "…"`,
    })),
  ];
  await commitDecision(services, caller, incidentId, 'close', async (tx, incident) => {
    const hasChanged = !isDeepStrictEqual(incident, before) || (await stepBlockers(tx, incident)).length > 0;
    if (blockers.length === 0 && hasChanged)
      blockers.push({ reason: 'It changed while its proofs were read. Try again.' });
    if (blockers.length > 0) throw refusalToClose(incident, blockers);
    await end(tx, { ...incident, windowEnd }, 'closed', caller, reason);
  });
}

function refusalToClose({ id }: Incident, blockers: readonly Blocker[]): ConflictError {
  const commands = new Set(blockers.flatMap(({ command }) => (command ? `\`firebreak ${command}\`` : [])));
  const message = [`${id} cannot be closed yet:`, ...blockers.map(({ reason }) => reason)].join('\n  ');
  return new ConflictError(message, commands.size > 0 ? { hint: `Next: ${[...commands].join(', ')}.` } : {});
}

/** A review has its owner accept what capture lost. Where the runbook has none, whoever closes does, with a reason. */
export async function lossesToAccept(
  services: Services,
  incident: Incident,
  until: number,
): Promise<string[]> {
  if (incident.runbook.steps.some(({ action }) => services.plugins.action(action).reviewsEffects)) return [];
  const window = { since: incident.windowStart, until };
  const lost = await Promise.all(agentsOf(incident).map((agent) => captureGaps(services, agent, window)));
  return lost.flat();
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

async function stepBlockers(store: Store, incident: Incident): Promise<Blocker[]> {
  const rows = await readSteps(store, incident.id);
  return incident.runbook.steps.flatMap(({ id, title }) =>
    rows
      .filter((row) => row.id === id && !satisfies(row.state))
      .map(({ state, owner }) => {
        const isAbandoned = incident.state === 'cancelled' && (state === 'waiting' || state === 'pending');
        return {
          reason: `The step ${title ? `“${title}”` : id} (${owner}) ${isAbandoned ? 'was not done' : `is ${state}`}.`,
        };
      }),
  );
}
