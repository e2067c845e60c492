import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import { groupBy, inBatches } from '../batches.ts';
import { claimIdOf } from '../policy/claim.ts';
import { type Claim, isUnsettled, otherTries, settle } from '../policy/claim-rule.ts';
import type { TraceEvent } from '../policy/event.ts';
import { findClaims, putClaims, writeClaims } from '../store/claims.ts';
import type { LeaseStore, LeaseWriting } from '../store/leases.ts';
import { underWayAmong } from '../store/unsettled-claims.ts';
import { newlyCounted, raiseBounds } from '../store/usage-bounds.ts';

/** Few enough that no lease waits long for the lock. */
const CLAIMS_AT_ONCE = 50;

/**
 * What was found out about a write. `not-happened` lets go only of a claim whose outcome was unknown. `undone` lets go
 * of any: the write was taken back, and the agent may make it again.
 */
export const Finding = z.enum(['happened', 'not-happened', 'undone']);
export type Finding = z.infer<typeof Finding>;

/**
 * Settles the claims of these writes, and counts those that changed. It is safe to repeat. A write that has no claim
 * is passed over, and so is one that is still under way, unless it has happened.
 * @param by The person or the incident whose word it is.
 */
export async function settleWrites(
  leases: LeaseStore,
  writes: readonly Pick<TraceEvent, 'agent' | 'trace_id' | 'span_id'>[],
  finding: Finding,
  by: string,
): Promise<number> {
  let settled = 0;
  for (const [agent, its] of groupBy(writes, (write) => write.agent)) {
    for (const ids of inBatches(its.map(claimIdOf), CLAIMS_AT_ONCE)) {
      // Looked at first without the lock, since most writes have no claim or need no change.
      const due = (await findClaims(leases, agent, ids)).filter(
        (claim) => ids.includes(claim.id) && isChangedBy(finding, claim),
      );
      if (due.length > 0)
        settled += await writeClaims(leases, [agent], (tx) => settleClaims(tx, agent, due, finding, by));
      await nextTurn();
    }
  }
  return settled;
}

export async function settleClaims(
  tx: LeaseWriting,
  agent: string,
  claims: readonly Pick<Claim, 'id'>[],
  finding: Finding,
  by: string,
): Promise<number> {
  const ids = claims.map(({ id }) => id);
  const found = await findClaims(tx, agent, ids);
  const known = new Map(found.map((claim) => [claim.id, claim]));
  const underWay = new Set(finding === 'happened' ? [] : await underWayAmong(tx, [...known.keys()]));
  const changed = new Set<string>();
  const move = (id: string): boolean => {
    const claim = known.get(id);
    if (!claim || underWay.has(id) || !isChangedBy(finding, claim)) return false;
    for (const one of settle([...known.values()], claim, finding === 'happened' ? 'done' : 'let-go', by)) {
      known.set(one.id, one);
      changed.add(one.id);
    }
    return true;
  };
  const moved = ids.filter(move);
  if (finding === 'undone')
    for (const claim of moved.flatMap((id) => known.get(id) ?? []))
      for (const { id } of otherTries([...known.values()], claim)) move(id);
  const settled = [...known.values()].filter(({ id }) => changed.has(id));
  await putClaims(tx, settled);
  await raiseBounds(tx, agent, newlyCounted(found, settled));
  return moved.length;
}

function isChangedBy(finding: Finding, claim: Claim): boolean {
  // A reversed write stays in the service's records, and to find it there again must not claim it anew.
  if (finding === 'happened') return isUnsettled(claim) || (claim.state === 'let-go' && !claim.settled_by);
  return finding === 'undone' ? claim.state !== 'let-go' : isUnsettled(claim);
}
