import { ConflictError } from '../errors.ts';
import type { Caller } from '../policy/roles.ts';
import type { Store } from '../store/database.ts';
import { updateIncident } from '../store/incidents.ts';
import { readSteps } from '../store/steps.ts';
import { addToTimeline } from '../store/timeline.ts';
import { count } from '../wording.ts';
import { commitDecision } from './deciding.ts';
import { listEffects } from './effects.ts';
import { agentsOf, type Incident, satisfies } from './incident.ts';
import { purgeBlockers } from './purging.ts';
import type { Services } from './services.ts';

/** Why the incident cannot be closed yet. */
export async function blockersOf(store: Store, incident: Incident): Promise<string[]> {
  const rows = await readSteps(store, incident.id);
  const steps = incident.runbook.steps.flatMap(({ id }) =>
    rows.filter((row) => row.id === id && !satisfies(row.state)),
  );
  const { effects } = await listEffects(store, incident, agentsOf(incident));
  const undecided = effects.filter(({ disposition }) => disposition === null).length;
  return [
    ...steps.map(({ id, state, owner }) => `The step ${id} (${owner}) is ${state}.`),
    ...(await purgeBlockers(store, incident.id)),
    ...(undecided > 0
      ? [
          `${count(undecided, 'write has', 'writes have')} no disposition. See \`firebreak incident effects ${incident.id}\`.`,
        ]
      : []),
  ];
}

/** Ends an incident. Neither way of ending releases a halt. */
export function endIncident(
  services: Services,
  caller: Caller,
  incidentId: string,
  verb: 'close' | 'cancel',
  reason?: string,
): Promise<void> {
  return commitDecision(services, caller, incidentId, verb, async (tx, incident) => {
    const blockers = verb === 'close' ? await blockersOf(tx, incident) : [];
    if (blockers.length > 0)
      throw new ConflictError([`${incident.id} cannot be closed yet:`, ...blockers].join('\n  '));
    const state = verb === 'close' ? 'closed' : 'cancelled';
    const now = Date.now();
    await updateIncident(tx, incident.id, {
      state,
      join_key: null,
      ended_at: now,
      window_end: incident.windowEnd ?? now,
    });
    await addToTimeline(tx, incident.id, { actor: caller.name, kind: state, note: reason });
  });
}
