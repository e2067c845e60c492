// Reading an incident's evidence. `take-evidence.ts` makes it.
import { z } from 'zod';
import { InputError } from '../errors.ts';
import { agentSettings } from '../halts/agents.ts';
import { currentReplicas, holdsLease, unheardOf } from '../halts/replicas.ts';
import { jsonOrText } from '../data.ts';
import { sha256 } from '../digest.ts';
import { TraceEvent } from '../policy/event.ts';
import type { Store } from '../store/database.ts';
import { type EvidencePart, readHeads, readPart, type Take } from '../store/evidence.ts';
import type { IncidentFacts } from '../plugin/action.ts';
import type { Services } from './services.ts';

/** A bundle less its traces. */
export const Bundle = z.object({
  version: z.literal(1),
  agent: z.string(),
  since: z.int(),
  /** It has the events that had ended by this time. Left out, that is `takenAt`. */
  until: z.int().optional(),
  takenAt: z.int(),
  /** What the replicas of the window reported, the most recent first. */
  releases: z.array(z.string()),
  promptVersions: z.array(z.string()),
  livePromptVersion: z.string().optional(),
  credentials: z.array(
    z.object({ secret: z.string(), fingerprint: z.string(), scopes: z.array(z.string()) }),
  ),
  /** What should be here and is not, and why. */
  missing: z.array(z.string()),
});
export type Bundle = z.infer<typeof Bundle>;

export interface Evidence {
  head: EvidencePart;
  /** Nothing if the head was altered beyond reading. */
  bundle: Bundle | undefined;
}

export async function readEvidence(
  store: Store,
  incidentId: string,
  agent: string,
): Promise<Evidence | undefined> {
  const head = (await readHeads(store, incidentId)).find((one) => one.agent === agent);
  return head && { head, bundle: Bundle.safeParse(jsonOrText(head.bundle)).data };
}

/** One trace of one bundle. With no events, the bundle lacks it. */
export async function heldEvents(store: Store, take: Take, traceId: string): Promise<TraceEvent[]> {
  const part = await readPart(store, take, traceId);
  if (!part) return [];
  if (sha256(part.bundle) !== part.hash)
    throw new InputError(`The trace ${traceId} in the evidence no longer matches its hash.`);
  return TraceEvent.array().parse(JSON.parse(part.bundle));
}

/** A trace as an incident's bundles hold it, whatever has become of it in the store. */
export async function traceInEvidence(
  store: Store,
  incidentId: string,
  traceId: string,
): Promise<TraceEvent[]> {
  const parts: TraceEvent[][] = [];
  for (const head of await readHeads(store, incidentId)) parts.push(await heldEvents(store, head, traceId));
  return parts.flat();
}

/**
 * The release that every live replica runs, if there is one and the evidence does not have it. `uncovered` names
 * what may still run another.
 */
export async function newRelease(
  services: Services,
  incident: IncidentFacts,
  agent: string,
): Promise<{ release: string; uncovered: string[] } | undefined> {
  const before = (await readEvidence(services.store, incident.id, agent))?.bundle?.releases ?? [];
  const replicas = await currentReplicas(services.leases, agent);
  const [release, other] = new Set(replicas.filter(holdsLease).map((replica) => replica.release));
  if (!release || other !== undefined || before.length === 0 || before.includes(release)) return undefined;
  const expected = agentSettings(services, agent).replicas;
  return {
    release,
    uncovered: unheardOf(agent, expected, replicas, (replica) => replica.release !== release),
  };
}
