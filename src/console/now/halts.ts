import type { AgentStatus } from '../../halts/status.ts';
import { judge } from '../../proof.ts';
import { busy, good, type Look, warn } from '../parts/status.tsx';

export type ProvenHalt = AgentStatus['halts'][number];

export function haltLook({ proof, scope }: ProvenHalt): Look {
  if (proof.status === 'pending') return busy('Halting');
  if (judge('effect', proof).verdict !== 'pass') return warn('Halt unverified', 'tilde');
  return Array.isArray(scope) ? warn('Partly halted', 'pause') : good('Halted', 'pause');
}

/** The halt that shows the most: one of whole scope before one of named tools, and proven before unproven. */
export function firmestHalt({ halts }: AgentStatus): ProvenHalt | undefined {
  const weight = ({ scope, proof }: ProvenHalt): number =>
    (Array.isArray(scope) ? 0 : 2) + (judge('effect', proof).verdict === 'pass' ? 1 : 0);
  return halts.toSorted((a, b) => weight(b) - weight(a))[0];
}
