import { covers, type HaltScope } from '../policy/halt.ts';
import { declared } from '../names.ts';
import type { Policy } from '../policy/policy.ts';
import type { ReplicaRow } from '../store/halt-tables.ts';
import type { Halt } from '../store/halts.ts';
import { failsClosed, holdsLease, isSilent } from './replicas.ts';

/** Where one replica can stand with one halt. With the last three it is not known to be stopped. */
export const STANDINGS = [
  'acknowledged',
  'started-halted',
  'lapsed',
  'gone',
  'stated-gone',
  'awaited',
  'not-enforcing',
  'out-of-reach',
] as const;
export type Standing = (typeof STANDINGS)[number];

/** A halt, as replicas are judged against it. */
export interface HaltRequirement {
  epoch: number;
  /** The epoch of the oldest halt in force that stops as much. */
  coveredFrom: number;
  /** A lapsed lease stops writes and nothing else. */
  isMetByLapse: boolean;
}

export function requirementOf(
  { epoch, scope }: Halt,
  halts: readonly Halt[],
  tools: Policy['tools'],
): HaltRequirement {
  const isWrite = (tool: string): boolean => declared(tools, tool)?.effect !== 'read';
  const stopsOnlyWrites = (one: HaltScope): boolean =>
    Array.isArray(one) ? one.every(isWrite) : one === 'writes';
  const covering = halts.filter((other) => covers(other.scope, scope));
  return {
    epoch,
    coveredFrom: Math.min(epoch, ...covering.map((other) => other.epoch)),
    isMetByLapse: stopsOnlyWrites(scope),
  };
}

/** Where a replica stands, or nothing if it had stopped before the halt was placed. */
export function standingOf(replica: ReplicaRow, requirement: HaltRequirement): Standing | undefined {
  if (holdsLease(replica)) return standingWithLease(replica, requirement);
  const standing = standingWithout(replica, requirement);
  const stillCounts =
    standing === 'out-of-reach' || (standing === 'stated-gone' && !isStopped(replica, requirement));
  return stillCounts || heldLeaseUnder(replica, requirement) ? standing : undefined;
}

/**
 * How many of the agent's places these replicas fill. One that had ended before the halt fills none, and one that
 * may be another's replacement shares its place: it joined after the other's last word, or after the halt and
 * while the other has since ended, as in a rolling restart.
 */
export function placesFilled(replicas: readonly ReplicaRow[], requirement: HaltRequirement): number {
  const present = replicas.filter((replica) => heldLeaseUnder(replica, requirement));
  const lastBeforeHalt = present
    .filter(({ joined_epoch }) => joined_epoch >= requirement.epoch)
    .reduce((beat, { joined_beat }) => Math.min(beat, joined_beat - 1), Infinity);
  const replaceableAfter = (replica: ReplicaRow): number =>
    holdsLease(replica)
      ? replica.heard_beat
      : Math.max(replica.joined_beat, Math.min(replica.heard_beat, lastBeforeHalt));

  const joins = present.map(({ joined_beat }) => joined_beat).toSorted((a, b) => b - a);
  let replaced = 0;
  for (const beat of present.map(replaceableAfter).toSorted((a, b) => b - a))
    if ((joins[replaced] ?? -Infinity) > beat) replaced++;
  return present.length - replaced;
}

function standingWithLease(replica: ReplicaRow, { epoch }: HaltRequirement): Standing {
  if (replica.mode !== 'enforce') return 'not-enforcing';
  if (replica.epoch !== null) return replica.epoch >= epoch ? 'acknowledged' : 'awaited';
  // Its first answer holds the halt. If it asks again with no epoch, that answer did not reach it.
  const isBeingHandedIt = replica.joined_epoch >= epoch && replica.heard_beat === replica.joined_beat;
  return isBeingHandedIt ? 'started-halted' : 'awaited';
}

function standingWithout(replica: ReplicaRow, requirement: HaltRequirement): Standing {
  if (replica.left_at !== null) return 'lapsed';
  if (!isSilent(replica)) return replica.gone === 'stated' ? 'stated-gone' : 'gone';
  if (!isStopped(replica, requirement)) return 'out-of-reach';
  return knowsOf(replica, requirement) ? 'acknowledged' : 'lapsed';
}

/** Whether a replica with no lease is stopped even if it still runs. */
function isStopped(replica: ReplicaRow, requirement: HaltRequirement): boolean {
  if (knowsOf(replica, requirement)) return true;
  const hasNeverBeenFree =
    replica.mode === 'enforce' && replica.epoch === null && replica.joined_epoch >= requirement.coveredFrom;
  return requirement.isMetByLapse && (failsClosed(replica) || hasNeverBeenFree);
}

/** A replica that is cut off keeps the halts that it last heard of. */
function knowsOf({ mode, epoch }: ReplicaRow, { coveredFrom }: HaltRequirement): boolean {
  return mode === 'enforce' && epoch !== null && epoch >= coveredFrom;
}

function heldLeaseUnder({ ended_epoch }: ReplicaRow, { epoch }: HaltRequirement): boolean {
  return ended_epoch === null || ended_epoch >= epoch;
}
