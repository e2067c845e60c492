// What the leases say of how much of an agent's work was captured. Each sentence stays the same between readings.
import type { Keyring } from '../policy/keyring.ts';
import type { ReplicaRow } from '../store/halt-tables.ts';
import { readEpochs } from '../store/halts.ts';
import { readAgent } from '../store/replicas.ts';
import { timestamp } from '../wording.ts';
import { overlaps, parsePeriods, type Period, without } from './periods.ts';
import { haltedPeriod } from './renewal.ts';
import { currentReplicas, failsClosed, holdsLease } from './replicas.ts';
import type { HaltReadServices } from './services.ts';

const MAX_SENTENCES = 20;

/** A period of one replica whose writes may never have been stored. */
export interface CaptureGap extends Period {
  cause: string;
}

/** One sentence for each reason that a write of the window may be missing, or be unknown for a repeat. */
export async function captureGaps(
  services: HaltReadServices,
  agent: string,
  window: Period,
): Promise<string[]> {
  const { leases, keyring } = services;
  const capturedSince = (await readAgent(leases, agent))?.captured_since ?? Infinity;
  const replicas = await currentReplicas(leases, agent);
  const gaps = replicas.flatMap((replica) =>
    gapsOf(replica, capturedSince)
      .filter((gap) => overlaps(gap, window))
      .map((gap) => `Replica ${replica.name} ${gap.cause}, so its writes ${during(gap)} may be missing.`),
  );
  return [
    ...atMost(gaps, 'Writes of further replicas may be missing too.'),
    ...keySentences(replicas, keyring, window),
  ];
}

/** One sentence for each replica of the window whose pseudonyms this server cannot make. With no agent, for all. */
export async function foreignKeys(
  { leases, keyring }: HaltReadServices,
  agent: string | undefined,
  window: Period,
): Promise<string[]> {
  const agents = agent === undefined ? [...(await readEpochs(leases)).keys()].toSorted() : [agent];
  const replicas = await Promise.all(agents.map((name) => currentReplicas(leases, name)));
  return keySentences(replicas.flat(), keyring, window);
}

/** The live replicas that have yet to say that all their events up to this time are delivered. */
export async function stillDelivering(
  { leases }: HaltReadServices,
  agent: string,
  until: number,
): Promise<string[]> {
  return (await currentReplicas(leases, agent))
    .filter((replica) => holdsLease(replica) && replica.reports_capture && replica.delivered_until < until)
    .map(({ name }) => name);
}

/** @param capturedSince From when the agent is known to capture, so that a replica that does not is a gap. */
export function gapsOf(replica: ReplicaRow, capturedSince: number): CaptureGap[] {
  const unconfirmed = (since: number, cause: string): CaptureGap[] =>
    without({ since, until: couldWriteUntil(replica) }, haltedPeriod(replica)).map((period) => ({
      ...period,
      cause,
    }));
  const gaps = parsePeriods(replica.losses).map((period) => ({ ...period, cause: 'lost events' }));
  if (!replica.reports_capture)
    gaps.push(...unconfirmed(Math.max(replica.joined_at, capturedSince), 'does not report its capture'));
  if (replica.left_at !== null)
    gaps.push(...unconfirmed(replica.delivered_until, 'left with events undelivered'));
  else if (!holdsLease(replica)) gaps.push(...unconfirmed(replica.delivered_until, 'went silent'));
  return gaps;
}

export function hasForeignKey({ reports_capture, key_id }: ReplicaRow, keyring: Keyring): boolean {
  return reports_capture === 1 && (key_id === null || !keyring.ids.includes(key_id));
}

function couldWriteUntil(replica: ReplicaRow): number {
  if (holdsLease(replica)) return Infinity;
  const ended = replica.left_at ?? replica.gone_at ?? Infinity;
  return failsClosed(replica) ? Math.min(ended, replica.lease_until) : ended;
}

function keySentences(replicas: readonly ReplicaRow[], keyring: Keyring, window: Period): string[] {
  const sentences = replicas
    .filter((replica) => hasForeignKey(replica, keyring))
    .filter((replica) => overlaps({ since: replica.joined_at, until: couldWriteUntil(replica) }, window))
    .map(({ agent, name, key_id, joined_at }) => {
      const key = key_id === null ? 'no pseudonym key' : `pseudonym key ${key_id}, which this server lacks`;
      return `Replica ${name} of ${agent} started at ${timestamp(joined_at)} with ${key}, so its traces cannot be matched by identity or subject.`;
    });
  return atMost(sentences, 'Further replicas have another pseudonym key too.');
}

function during({ since, until }: Period): string {
  // Rounded outwards, since a timestamp shows whole seconds.
  const end = until === Infinity ? '' : timestamp(until + 999);
  if (since === 0) return end ? `before ${end}` : 'at any time';
  return end ? `from ${timestamp(since)} to ${end}` : `since ${timestamp(since)}`;
}

function atMost(sentences: string[], andMore: string): string[] {
  return sentences.length > MAX_SENTENCES ? [...sentences.slice(0, MAX_SENTENCES), andMore] : sentences;
}
