import { z } from 'zod';
import { type Caller, rolesWith } from '../roles.ts';
import { type Proof, prove } from '../proof.ts';
import { countUnsettled } from '../store/unsettled-claims.ts';
import type { Store } from '../store/database.ts';
import { readErasable } from '../store/erasables.ts';
import type { ReplicaRow } from '../store/halt-tables.ts';
import { type Halt, readHalts } from '../store/halts.ts';
import { agentSettings } from './agents.ts';
import { hasForeignKey } from './coverage.ts';
import { haltProof } from './proof.ts';
import { currentReplicas, isSilent, seemsLive } from './replicas.ts';
import type { HaltReadServices } from './services.ts';
import { requirementOf, type Standing, standingOf } from './standing.ts';

/** A responder's word that a replica is gone. The reason is free text, so only responders read it. */
export interface Statement {
  by: string;
  reason: string | null;
}

export interface AgentStatus {
  name: string;
  expectedReplicas: number;
  /** A holder has one entry for `all`, or else up to two: `writes`, and a list of tools. */
  halts: (Halt & { proof: Proof })[];
  /** Those that are live, and those that a halt has to account for. */
  replicas: {
    name: string;
    isLive: boolean;
    mode: string;
    promptVersion: string | null;
    release: string | null;
    writesInFlight: number;
    /** How many calls a gateway has carried that named no job. */
    unnamedCalls: number;
    /** It has no pseudonym key, or one that the server lacks. */
    hasForeignKey: boolean;
    /** With the halt that it is furthest from obeying. */
    standing: Standing | null;
    statement: Statement | null;
  }[];
  /** The replicas whose lease lapsed with no sign that they have ended. */
  silent: string[];
  /** How many of its `once` writes wait for a person to say whether they happened. */
  unsettledClaims: number;
}

const NOT_STOPPED = new Set<Standing | undefined>(['awaited', 'not-enforcing', 'out-of-reach']);

export async function agentStatus(
  services: HaltReadServices,
  reader: Caller,
  name: string,
): Promise<AgentStatus> {
  const { leases, project, keyring } = services;
  const halts = await readHalts(leases, name);
  const proven = await Promise.all(
    halts.map(async (halt) => ({ ...halt, proof: prove(await haltProof(services, name, halt)) })),
  );
  const demands = halts.map((halt) => requirementOf(halt, halts, project.config.tools));
  const rows = await currentReplicas(leases, name);
  const replicas = rows.map(async (replica) => {
    const standings = demands.map((requirement) => standingOf(replica, requirement));
    return {
      name: replica.name,
      isLive: seemsLive(leases, replica),
      mode: replica.mode,
      promptVersion: replica.prompt_version,
      release: replica.release,
      writesInFlight: replica.writes_in_flight,
      unnamedCalls: replica.unnamed_calls,
      hasForeignKey: hasForeignKey(replica, keyring),
      standing: standings.find((one) => NOT_STOPPED.has(one)) ?? standings.findLast(Boolean) ?? null,
      statement: await statementOn(services.store, replica, reader),
    };
  });
  return {
    name,
    expectedReplicas: agentSettings(services, name).replicas,
    halts: proven,
    replicas: (await Promise.all(replicas)).filter((replica) => replica.isLive || replica.standing !== null),
    silent: rows.filter(isSilent).map((replica) => replica.name),
    unsettledClaims: await countUnsettled(leases, name),
  };
}

async function statementOn(store: Store, replica: ReplicaRow, reader: Caller): Promise<Statement | null> {
  if (replica.stated_by === null) return null;
  const reasonId = rolesWith('agents.halt').includes(reader.role) ? replica.reason_id : null;
  return { by: replica.stated_by, reason: (await readErasable(store, reasonId, z.string())) ?? null };
}
