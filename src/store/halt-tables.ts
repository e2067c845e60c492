import type { LeaseRequest } from '../policy/halt.ts';

export interface HaltTables {
  agents: { name: string; epoch: number };
  halts: { agent: string; holder: string; scope: string; epoch: number; placed_at: number };
  replicas: ReplicaRow;
}

export interface ReplicaRow {
  agent: string;
  name: string;
  /** The last epoch that the replica acknowledged. */
  epoch: number | null;
  lease_until: number;
  mode: LeaseRequest['mode'];
  when_unreachable: LeaseRequest['whenUnreachable'];
  writes_in_flight: number;
  prompt_version: string | null;
  release: string | null;
  left_at: number | null;
}
