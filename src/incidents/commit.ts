import { ConflictError, DeniedError } from '../errors.ts';
import type { Caller } from '../roles.ts';
import { audit } from '../store/audit.ts';
import { write, type Writing } from '../store/database.ts';
import { queueSignal } from '../store/signals.ts';
import { type Incident, readIncident } from './incident.ts';
import type { Services } from './services.ts';

/**
 * Commits one person's change to an open incident together with its audit row, then has the workflow look again.
 * @param change May return `override`, if the caller acted for a team that they are not in.
 */
export async function commitDecision(
  { store, bus }: Services,
  caller: Caller,
  incidentId: string,
  verb: string,
  change: (tx: Writing, incident: Incident) => Promise<'allowed' | 'override' | void>,
): Promise<void> {
  const entry = { actor: caller.name, action: `incidents.${verb}`, object: incidentId.toLowerCase() };
  try {
    await write(store, async (tx) => {
      const incident = await readIncident(tx, incidentId);
      if (incident.state !== 'open' && verb !== 'note')
        throw new ConflictError(`${incident.id} is ${incident.state}, and takes only notes.`);
      await audit(tx, { ...entry, outcome: (await change(tx, incident)) ?? 'allowed' });
      if (incident.state === 'open') await queueSignal(tx, incident.id);
    });
  } catch (error) {
    if (error instanceof DeniedError) await write(store, (tx) => audit(tx, { ...entry, outcome: 'denied' }));
    throw error;
  }
  bus.emit('decided', entry.object);
}
