import type { ReplicaRow } from '../store/halt-tables.ts';

export { agentSettings, checkAgentIsKnown, knownAgents } from '../halts/agents.ts';
export { liveReplicas, namesOf } from '../halts/replicas.ts';

export function isLive(replica: ReplicaRow, now: number): boolean {
  return replica.ended_epoch === null && replica.lease_until > now;
}
