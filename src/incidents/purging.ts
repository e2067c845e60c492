import type { Caller } from '../policy/roles.ts';
import { DeniedError } from '../errors.ts';
import type { Store } from '../store/database.ts';
import type { OpenReview } from '../store/kept-writes.ts';
import { readStep } from '../store/steps.ts';
import { addToTimeline } from '../store/timeline.ts';
import type { Purging } from '../traces/purge/context.ts';
import { acceptStore, isUnsettled, listReceipts } from '../traces/purge/receipt.ts';
import { commitDecision } from './deciding.ts';
import { agentsOf, readIncident } from './incident.ts';
import { footingOf, notTheOwner } from './ownership.ts';
import type { Services } from './services.ts';

/** More than a runbook has steps. */
export const MAX_RECEIPTS = 1000;

export function purgingWith({ project, store, keyring }: Services): Purging {
  return { project, store, keyring, openReviews };
}

/** Why an incident's purges keep it from closing. */
export async function purgeBlockers(store: Store, incidentId: string): Promise<string[]> {
  return (await listReceipts(store, MAX_RECEIPTS, incidentId)).flatMap(({ id, stores }) =>
    stores.flatMap(({ name, state, needsAcceptance }) => {
      const fact = `The purge of ${name} is ${state}`;
      if (isUnsettled(state)) return [`${fact}. See \`firebreak purge show ${id}\`.`];
      return needsAcceptance
        ? [`${fact}, and needs accepting: \`firebreak purge accept ${id} ${name} --reason "…"\`.`]
        : [];
    }),
  );
}

/** Accepts one store of a step's purge, for the team that owns the step. */
export function acceptForStep(
  services: Services,
  caller: Caller,
  purge: { id: string; incident: string; step: string },
  name: string,
  reason: string,
): Promise<void> {
  return commitDecision(services, caller, purge.incident, 'accept', async (tx) => {
    const step = await readStep(tx, { incident_id: purge.incident, id: purge.step });
    const footing = footingOf(services.project, caller, [step.owner, step.escalated_to]);
    if (footing === 'denied') throw new DeniedError(notTheOwner(caller, step.owner, step.id));
    const state = await acceptStore(tx, purge.id, name, { actor: caller.name, reason });
    const entry = { step: step.id, actor: caller.name, kind: 'accepted', note: reason };
    await addToTimeline(tx, purge.incident, { ...entry, detail: `${name} is ${state}.` });
    return footing;
  });
}

async function openReviews(store: Store): Promise<OpenReview[]> {
  const reviews: OpenReview[] = [];
  for (const { id } of await store
    .selectFrom('incidents')
    .select('id')
    .where('state', '=', 'open')
    .execute()) {
    const incident = await readIncident(store, id);
    reviews.push({ incidentId: id, agents: agentsOf(incident), since: incident.windowStart });
  }
  return reviews;
}
