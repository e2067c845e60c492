import { ConflictError } from '../errors.ts';
import type { HaltScope } from '../policy/halt.ts';
import type { Caller } from '../policy/roles.ts';
import { type Proof, prove } from '../proof.ts';
import { audit } from '../store/audit.ts';
import { write } from '../store/database.ts';
import { type Halt, placeHalt, readHalts, readReplicas, releaseHalt } from '../store/halts.ts';
import { findIncident } from '../store/incidents.ts';
import {
  agentSettings,
  checkAgentIsKnown,
  haltProof,
  isLive,
  type Standing,
  standingOf,
} from './containment.ts';
import type { Services } from './services.ts';
import { syncSwitches } from './switches.ts';

export interface AgentStatus {
  name: string;
  expectedReplicas: number;
  halts: (Halt & { proof: Proof })[];
  replicas: {
    name: string;
    isLive: boolean;
    mode: string;
    promptVersion: string | null;
    release: string | null;
    writesInFlight: number;
    /** With the newest halt. */
    standing: Standing | null;
  }[];
}

/** A person's own halt. It touches only the store, so it works while Temporal is down. */
export async function haltAgent(
  services: Services,
  caller: Caller,
  agent: string,
  scope: HaltScope,
): Promise<void> {
  await checkAgentIsKnown(services, agent);
  await write(services.store, async (tx) => {
    await placeHalt(tx, agent, caller.name, scope);
    await audit(tx, { actor: caller.name, action: 'agents.halt', object: agent });
  });
  services.hints.emit('halts');
  await syncSwitches(services, agent, caller.name);
}

/** Releases one holder's halt, the caller's own unless another is named. Says whether there was one. */
export async function resumeAgent(
  services: Services,
  caller: Caller,
  agent: string,
  holder = caller.name,
): Promise<boolean> {
  await checkAgentIsKnown(services, agent);
  const wasReleased = await write(services.store, async (tx) => {
    if ((await findIncident(tx, 'id', holder))?.state === 'open') {
      throw new ConflictError(
        `${holder} is open, and would put its halt back. Let its resume step run, or close or cancel it first.`,
      );
    }
    if (!(await releaseHalt(tx, agent, holder))) return false;
    await audit(tx, {
      actor: caller.name,
      action: 'agents.resume',
      object: agent,
      outcome: holder === caller.name ? 'allowed' : 'override',
    });
    return true;
  });
  services.hints.emit('halts');
  // Even if nothing was released, so that asking again finishes the job.
  await syncSwitches(services, agent, holder);
  return wasReleased;
}

export async function agentStatus(services: Services, name: string): Promise<AgentStatus> {
  const halts = await readHalts(services.store, name);
  const newest = halts.at(-1);
  const now = Date.now();
  const replicas = (await readReplicas(services.store, name)).map((replica) => ({
    name: replica.name,
    isLive: isLive(replica, now),
    mode: replica.mode,
    promptVersion: replica.prompt_version,
    release: replica.release,
    writesInFlight: replica.writes_in_flight,
    standing: (newest && standingOf(replica, newest, now)) ?? null,
  }));
  return {
    name,
    expectedReplicas: agentSettings(services, name).replicas,
    halts: await Promise.all(
      halts.map(async (halt) => ({ ...halt, proof: prove(await haltProof(services, name, halt)) })),
    ),
    replicas: replicas.filter((replica) => replica.isLive || replica.standing !== null),
  };
}
