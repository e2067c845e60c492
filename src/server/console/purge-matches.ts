import { parseOrThrow } from '../../config/problems.ts';
import { ConflictError, DeniedError } from '../../errors.ts';
import { filledArgs, readIncident, stepOf, titleOf } from '../../incidents/incident.ts';
import { authorityOf, notTheOwner } from '../../incidents/ownership.ts';
import { askedIn, inWindow, PurgeArgs } from '../../incidents/purge-request.ts';
import { purgingWith } from '../../incidents/purging.ts';
import { planPurge, type PurgePlan } from '../../purges/plan.ts';
import { valuesOf } from '../../purges/selector.ts';
import type { Caller } from '../../roles.ts';
import { auditAlone } from '../../store/audit.ts';
import { readStep } from '../../store/steps.ts';
import type { Services } from '../context.ts';

/** Each record that a step's purge would delete now. The names hold the subject, so only the step's owners get them. */
export async function purgeMatches(
  services: Services,
  caller: Caller,
  incidentId: string,
  stepId: string,
): Promise<Omit<PurgePlan, 'selector'>> {
  const { store, project, plugins } = services;
  const incident = await readIncident(store, incidentId);
  const step = stepOf(incident, stepId);
  if (!plugins.action(step.action).purges || incident.state !== 'open')
    throw new ConflictError('Only the purge of an open incident has anything left to delete.');
  const { owner } = await readStep(store, { incident_id: incident.id, id: step.id });
  const outcome = authorityOf(project, caller, [owner]);
  await auditAlone(store, { actor: caller.name, action: 'purges.plan', object: incident.id, outcome });
  if (outcome === 'denied') throw new DeniedError(notTheOwner(caller, owner, titleOf(step)));

  const args = parseOrThrow(PurgeArgs, filledArgs(incident, step.with), 'with');
  const asked = askedIn(args);
  if (valuesOf(asked).length === 0)
    throw new ConflictError('The subject is empty. Correct the inputs first.');
  const { selector: _selector, ...plan } = await planPurge(
    purgingWith(services),
    inWindow(asked, incident),
    args.stores,
  );
  return plan;
}
