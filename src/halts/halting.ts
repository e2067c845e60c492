import { ConflictError } from '../errors.ts';
import type { HaltScope } from '../policy/halt.ts';
import type { Caller } from '../roles.ts';
import { auditLater } from '../store/audit-outbox.ts';
import { placeHalt, releaseHalt } from '../store/halts.ts';
import { findIncident } from '../store/incidents.ts';
import { writeLeases } from '../store/leases.ts';
import { checkAgentIsKnown } from './agents.ts';
import type { HaltServices } from './services.ts';
import { syncSwitches } from './switches.ts';

/** Adds to a person's own halt. It writes only to the leases, so it waits neither for Temporal nor for the record. */
export async function haltAgent(
  services: HaltServices,
  caller: Caller,
  agent: string,
  scope: HaltScope,
): Promise<void> {
  await checkAgentIsKnown(services, agent);
  await writeLeases(services.leases, [agent], async (tx) => {
    await placeHalt(tx, agent, caller.name, scope);
    await auditLater(tx, { actor: caller.name, action: 'agents.halt', object: agent, outcome: 'allowed' });
  });
  services.bus.emit('halts');
  await syncSwitches(services, agent, caller.name);
}

/** Releases a holder's halt, the caller's own by default, or `only` part of it. Says whether there was any. */
export async function resumeAgent(
  services: HaltServices,
  caller: Caller,
  agent: string,
  { holder = caller.name, only }: { holder?: string | undefined; only?: HaltScope | undefined },
): Promise<boolean> {
  await checkAgentIsKnown(services, agent);
  if ((await findIncident(services.store, 'id', holder))?.state === 'open') {
    throw new ConflictError(
      `${holder} is open, and would put its halt back. Let its resume step run, or close or cancel it first.`,
    );
  }
  const wasReleased = await writeLeases(services.leases, [agent], async (tx) => {
    if (!(await releaseHalt(tx, agent, holder, only))) return false;
    await auditLater(tx, {
      actor: caller.name,
      action: 'agents.resume',
      object: agent,
      outcome: holder === caller.name ? 'allowed' : 'override',
    });
    return true;
  });
  services.bus.emit('halts');
  // Even if nothing was released, so that asking again finishes the job.
  await syncSwitches(services, agent, holder);
  return wasReleased;
}
