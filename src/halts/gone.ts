import { NotFoundError } from '../errors.ts';
import { Name } from '../names.ts';
import type { Caller } from '../roles.ts';
import { audit } from '../store/audit.ts';
import { write } from '../store/database.ts';
import { keepErasable } from '../store/erasables.ts';
import type { ReplicaRow } from '../store/halt-tables.ts';
import { writeLeases } from '../store/leases.ts';
import { findReplicas, markGone, readReplicas } from '../store/replicas.ts';
import { checkAgentIsKnown } from './agents.ts';
import { withoutPod } from './pods.ts';
import { currentReplicas, isSilent, namesOf } from './replicas.ts';
import type { HaltReadServices } from './services.ts';

/** A responder's word that a replica no longer runs. Its lease must still lapse, and a request from it refutes the word. */
export async function stateGone(
  services: HaltReadServices,
  caller: Caller,
  agent: string,
  name: string,
  reason: string,
): Promise<void> {
  await checkAgentIsKnown(services, agent);
  await write(services.store, async (tx) => {
    const [replica] = await findReplicas(services.leases, agent, [name]);
    if (!replica) {
      const silent = (await readReplicas(services.leases, agent)).filter(isSilent);
      const shown = Name.safeParse(name).success ? `"${name}"` : 'of that name';
      const hint = silent.length > 0 ? `Silent now: ${namesOf(silent)}.` : 'None of its replicas is silent.';
      throw new NotFoundError(`${agent} has no replica ${shown}. ${hint}`);
    }
    if (replica.left_at !== null || replica.gone !== null) return;
    const reason_id = await keepErasable(tx, reason);
    await audit(tx, { actor: caller.name, action: 'replicas.gone', object: `${agent}/${name}` });
    await writeLeases(services.leases, [agent], (leases) =>
      markGone(leases, replica, { gone: 'stated', stated_by: caller.name, reason_id }),
    );
  });
}

/** An agent's replicas, after marking the silent ones whose pod a Kubernetes switch of the agent shows to be gone. */
export async function replicasAfterAskingCluster(
  services: HaltReadServices,
  agent: string,
): Promise<ReplicaRow[]> {
  const { leases } = services;
  const replicas = await currentReplicas(leases, agent);
  const silent = replicas.filter(isSilent);
  const names = silent.map(({ name }) => name);
  const gone = new Set(await withoutPod(services, agent, names));
  if (gone.size === 0) return replicas;
  await writeLeases(leases, [agent], async (tx) => {
    for (const replica of silent)
      if (gone.has(replica.name)) await markGone(tx, replica, { gone: 'kubernetes' });
  });
  return readReplicas(leases, agent);
}
