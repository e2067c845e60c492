import { z } from 'zod';
import { connect } from '../connectors/index.ts';
import { safeMessage } from '../errors.ts';
import { jsonOrText } from '../policy/data.ts';
import { digest, sha256 } from '../policy/digest.ts';
import type { Store } from '../store/database.ts';
import { readTraces } from '../store/events.ts';
import { readReplicas } from '../store/halts.ts';
import { agentSettings, liveReplicas } from './containment.ts';
import type { Incident } from './incident.ts';
import type { Services } from './services.ts';

const MAX_EVENTS = 100_000;

export const Bundle = z.object({
  version: z.literal(1),
  agent: z.string(),
  since: z.int(),
  takenAt: z.int(),
  /** What the replicas of the window reported, the most recent first. */
  releases: z.array(z.string()),
  promptVersions: z.array(z.string()),
  livePromptVersion: z.string().optional(),
  credentials: z.array(
    z.object({ secret: z.string(), fingerprint: z.string(), scopes: z.array(z.string()) }),
  ),
  traces: z.array(z.array(z.unknown())),
  /** What should be here and is not, and why. */
  missing: z.array(z.string()),
});
export type Bundle = z.infer<typeof Bundle>;

/** The hash is of the stored bytes, so that `sha256sum` of an exported bundle agrees. */
export type Evidence = { hash: string } & (
  { isIntact: true; bundle: Bundle } | { isIntact: false; bundle?: undefined }
);

/** Takes what there is. A connector that is down must not hold up the rollback that waits for this. */
export async function gatherEvidence(services: Services, incident: Incident, agent: string): Promise<Bundle> {
  const { project, store } = services;
  const { prompt, credentials } = agentSettings(services, agent);
  const missing: string[] = [];
  const note =
    (what: string) =>
    (error: unknown): undefined =>
      void missing.push(`${what} is missing: ${safeMessage(error)}`);

  const traces: Bundle['traces'] = [];
  let events = 0;
  for await (const trace of readTraces(store, { agent, since: incident.windowStart })) {
    events += trace.length;
    if (events > MAX_EVENTS) {
      missing.push(
        'The window has more than the 100,000 events that a bundle holds. The rest are in the store.',
      );
      break;
    }
    traces.push(trace);
  }

  const replicas = (await readReplicas(store, agent))
    .filter((replica) => replica.lease_until >= incident.windowStart)
    .toSorted((a, b) => b.lease_until - a.lease_until);
  const describe = async ({
    issuer,
    secret,
  }: {
    issuer: string;
    secret: string;
  }): Promise<Bundle['credentials'][number]> => {
    const credential = await connect(project, 'secret', secret).read();
    const { scopes } = await connect(project, 'issuer', issuer).probe(credential);
    return { secret, fingerprint: digest(credential).slice(0, 8), scopes };
  };
  const described = await Promise.all(
    credentials.map((one) => describe(one).catch(note(`The scope of ${one.secret}`))),
  );
  return {
    version: 1,
    agent,
    since: incident.windowStart,
    takenAt: Date.now(),
    releases: [...new Set(replicas.flatMap(({ release }) => release ?? []))],
    promptVersions: [...new Set(replicas.flatMap(({ prompt_version }) => prompt_version ?? []))],
    livePromptVersion:
      prompt &&
      (await connect(project, 'prompts', prompt.connector)
        .live(prompt)
        .catch(note('The live prompt version'))),
    credentials: described.filter((one) => one !== undefined),
    traces,
    missing,
  };
}

export async function readEvidence(
  store: Store,
  incidentId: string,
  agent: string,
): Promise<Evidence | undefined> {
  const row = await store
    .selectFrom('evidence')
    .select(['bundle', 'hash'])
    .where('incident_id', '=', incidentId)
    .where('agent', '=', agent)
    .executeTakeFirst();
  if (!row) return undefined;
  const { hash } = row;
  return sha256(row.bundle) === hash
    ? { hash, isIntact: true, bundle: Bundle.parse(jsonOrText(row.bundle)) }
    : { hash, isIntact: false };
}

/** The release that every live replica runs, if there is one and the evidence does not have it. */
export async function newRelease(
  services: Services,
  incident: Incident,
  agent: string,
): Promise<string | undefined> {
  const before = (await readEvidence(services.store, incident.id, agent))?.bundle?.releases ?? [];
  const [release, other] = new Set((await liveReplicas(services, agent)).map((replica) => replica.release));
  return release && other === undefined && before.length > 0 && !before.includes(release)
    ? release
    : undefined;
}
