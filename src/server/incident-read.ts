import { NotFoundError } from '../errors.ts';
import { traceInEvidence } from '../incidents/evidence.ts';
import { type Incident, readIncident } from '../incidents/incident.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { Caller } from '../roles.ts';
import { auditAlone } from '../store/audit.ts';
import type { Store } from '../store/database.ts';
import { checkIncidentClearance } from './clearance.ts';
import type { Services } from './context.ts';

const RIGHTS = {
  'effects.read': 'traces.read',
  'effects.reveal': 'traces.read',
  'evidence.read': 'traces.export',
} as const;

/** An incident's effects and evidence come from traces, so a read of them is cleared and on record first. */
export async function beginIncidentRead(
  services: Services,
  caller: Caller,
  id: string,
  action: keyof typeof RIGHTS,
): Promise<Incident> {
  const incident = await readIncident(services.store, id);
  await checkIncidentClearance(services, caller, RIGHTS[action], incident);
  await auditAlone(services.store, { actor: caller.name, action, object: incident.id, purpose: 'incident' });
  return incident;
}

export async function heldTrace(store: Store, { id }: Incident, traceId: string): Promise<TraceEvent[]> {
  const events = await traceInEvidence(store, id, traceId);
  if (events.length > 0) return events;
  throw new NotFoundError(
    `The evidence of ${id} has no trace ${traceId}. \`firebreak incident evidence ${id}\` writes out what it has.`,
  );
}
