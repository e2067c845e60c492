import { OWN_BACKUPS, OWN_STORE } from '../config/governance.ts';
import { DeniedError } from '../errors.ts';
import { foreignKeys } from '../halts/coverage.ts';
import type { Caller } from '../roles.ts';
import type { IncidentFacts } from '../plugin/action.ts';
import type { Store } from '../store/database.ts';
import { readOpenIncidentIds } from '../store/incident-lists.ts';
import type { PurgeStoreRow } from '../store/governance-tables.ts';
import type { OpenReview } from '../store/kept-writes.ts';
import { readPurges } from '../store/purges.ts';
import { readStep } from '../store/steps.ts';
import { addToTimeline } from '../store/timeline.ts';
import type { GovernanceServices, PurgeServices } from '../purges/context.ts';
import { runPass } from '../purges/pass.ts';
import { acceptStore, listReceipts } from '../purges/receipt.ts';
import { MAX_RECEIPTS } from '../purges/record.ts';
import { namesAllOf } from '../purges/selector.ts';
import { isUnsettled } from '../purges/states.ts';
import { commitDecision } from './commit.ts';
import { agentsOf, filledArgs, readIncident, stepOf, titleOf } from './incident.ts';
import { authorityOf, notTheOwner } from './ownership.ts';
import { askedIn, PurgeArgs } from './purge-request.ts';
import type { Services } from './services.ts';

/** One thing that keeps an incident from closing, and the `firebreak` command that deals with it. */
export interface Blocker {
  reason: string;
  command?: string;
}

export function purgingWith({ project, store, leases, keyring, plugins }: GovernanceServices): PurgeServices {
  const governing = { project, store, leases, keyring, plugins };
  return {
    ...governing,
    openReviews,
    foreignKeys: ({ agent, since, until }) => foreignKeys(governing, agent, { since, until }),
    async standingOf({ incident: id, step }, selector) {
      const incident = await readIncident(store, id);
      const { windowEnd, state } = incident;
      // The inputs of an incident that has ended can no longer be corrected, but may have been erased.
      if (state !== 'open') return { windowEnd, isWanted: true };
      const args = PurgeArgs.parse(filledArgs(incident, stepOf(incident, step).with));
      return { windowEnd, isWanted: namesAllOf(askedIn(args), selector) };
    },
  };
}

/**
 * Deletes what was written since the last pass. It must come before tools resume: afterwards, a store that keeps no
 * times could not tell such a copy from a customer's new session. It waits for no store that is in trouble.
 */
export async function purgeBeforeResume(
  services: GovernanceServices,
  incident: IncidentFacts,
): Promise<void> {
  if (incident.windowEnd !== null) return;
  const only = ({ name, emptied_at, state }: PurgeStoreRow): boolean =>
    emptied_at !== null && !isUnsettled(state) && name !== OWN_STORE && name !== OWN_BACKUPS;
  for (const { id } of await readPurges(services.store, MAX_RECEIPTS, incident.id))
    await runPass(purgingWith(services), id, { reason: 'proof', only });
}

/** Why an incident's purges keep it from closing. */
export async function purgeBlockers(store: Store, incidentId: string): Promise<Blocker[]> {
  const receipts = await listReceipts(store, MAX_RECEIPTS, incidentId);
  return receipts
    .filter(({ isSuperseded }) => !isSuperseded)
    .flatMap(({ id, stores }) =>
      stores.flatMap(({ name, state, uncovered, needsAcceptance }) => {
        const fact = `The purge of ${name} is ${state}`;
        if (isUnsettled(state)) return [{ reason: `${fact}.`, command: `purge show ${id}` }];
        const reason = [`${fact}, and needs accepting.`, ...uncovered].join(' ');
        return needsAcceptance ? [{ reason, command: `purge accept ${id} ${name} --reason "…"` }] : [];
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
  return commitDecision(services, caller, purge.incident, 'accept', async (tx, incident) => {
    const step = await readStep(tx, { incident_id: purge.incident, id: purge.step });
    const authority = authorityOf(services.project, caller, [step.owner, step.escalated_to]);
    if (authority === 'denied')
      throw new DeniedError(notTheOwner(caller, step.owner, titleOf(stepOf(incident, step.id))));
    const state = await acceptStore(tx, purge.id, name, { actor: caller.name, reason });
    const entry = { step: step.id, actor: caller.name, kind: 'accepted', note: reason };
    await addToTimeline(tx, purge.incident, { ...entry, detail: `${name} is ${state}.` });
    return authority;
  });
}

async function openReviews(store: Store): Promise<OpenReview[]> {
  const reviews: OpenReview[] = [];
  for (const id of await readOpenIncidentIds(store)) {
    const incident = await readIncident(store, id);
    reviews.push({ incidentId: id, agents: agentsOf(incident), since: incident.windowStart });
  }
  return reviews;
}
