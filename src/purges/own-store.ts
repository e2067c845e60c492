import { setImmediate as nextTurn } from 'node:timers/promises';
import { inBatches } from '../batches.ts';
import { OWN_BACKUPS } from '../config/governance.ts';
import type { Claim } from '../policy/claim-rule.ts';
import { audit } from '../store/audit.ts';
import { readBackups } from '../store/backup.ts';
import { withdrawCases } from '../store/cases.ts';
import { claimsOfSubjects, eraseClaims } from '../store/claim-lifetime.ts';
import { compact } from '../store/compact.ts';
import { write, type Writing } from '../store/database.ts';
import { deleteTraces } from '../store/events.ts';
import { keepWrites } from '../store/kept-writes.ts';
import { erasablesInUse, eraseMentions } from '../store/mentions.ts';
import { eraseFromKeptWrites, keptWritesIn } from '../store/purged-copies.ts';
import { listIn, noteWithdrawn, queueTurn } from '../store/purges.ts';
import { tombstoneScope, tombstoneTraces } from '../store/tombstones.ts';
import { highestClassOf } from '../store/traces.ts';
import { count } from '../wording.ts';
import type { PurgeServices } from './context.ts';
import { eventFileGaps } from './event-file.ts';
import { heldAmong, heldBy, readHolds } from './holds.ts';
import { maskEarlierReceipts } from './names.ts';
import { holdsAgainst, linksOf } from './overlap.ts';
import { scopeToTombstone, findRecords, mentionsIn, type OwnRecords } from './own-records.ts';
import type { StoreOutcome, PurgeTarget, StoreTurn } from './target.ts';
import { isWindowAlone, scopeOf, type Selector, subjectsOf, valuesOf } from './selector.ts';

/** Few enough that no other write waits long for the write lock. */
const TRACES_PER_DELETE = 200;
const AWAITING_REWRITE =
  'The rows are deleted. The file is still to be rewritten, since another process was using it or an incident came first.';

/** Firebreak's own traces, the cases made from them, its claims, and what its incidents say of the subject. */
export const ownStore: PurgeTarget = {
  fillsLate: true,

  async search(context, selector) {
    const { found, outside } = await findRecords(context.store, context.keyring, selector, Date.now());
    const claims = (await claimsOfSubjects(context.leases, scopeOf(context.keyring, selector))).length;
    const warning = `${count(claims, 'claim')} of \`once\` would be erased, so the agent could make those writes again.`;
    const uncovered = await gapsIn(context, selector);
    return {
      found: found + claims,
      outside,
      matches: [],
      unsearched: [],
      uncovered,
      ...(claims > 0 && { warning }),
    };
  },

  async clear(turn) {
    const { context, selector, purge, row } = turn;
    const unchanged = turn.reason === 'due' && (await whyStillWaiting(turn));
    if (unchanged) return unchanged;

    const find = async (): Promise<OwnRecords & { claims: Claim[] }> => {
      const records = await findRecords(context.store, context.keyring, selector, purge.requested_at);
      const claims = await claimsOfSubjects(context.leases, scopeOf(context.keyring, selector));
      return { ...records, claims, found: records.found + claims.length };
    };
    // The tombstone comes first, so no span slips in behind the scan.
    await unlessHeld(turn, async (tx) => {
      await tombstoneScope(tx, scopeToTombstone(turn));
      await maskEarlierReceipts(tx, selector);
    });
    const before = await find();
    await turn.noteFound(before.found);
    if (before.found > 0) await deleteUnheld(turn, before.traceIds);
    if (
      before.claims.length > 0 &&
      (await holdsAgainst(context.store, context.keyring, selector)).length === 0
    )
      await eraseClaims(context.leases, before.claims);
    const { found: remaining, outside } = before.found > 0 ? await find() : before;

    const coverage = {
      outside: isWindowAlone(selector) ? null : outside,
      uncovered: await gapsIn(context, selector),
    };
    const empty = { ...coverage, state: 'empty', remaining } as const;
    if (before.found === 0 && row.emptied_at !== null) return empty;
    const waiting = await whyWaiting(turn, remaining);
    const needsRewrite = !waiting || remaining < before.found;
    const isRewritten = needsRewrite && (await compact(context.store, { givesWay: !turn.mustCompact }));
    if (waiting) return { ...coverage, ...waiting };
    return isRewritten ? empty : { ...coverage, state: 'pending', remaining: 0, detail: AWAITING_REWRITE };
  },
};

/** What a search of this store cannot find, or must leave. */
async function gapsIn(context: PurgeServices, selector: Selector): Promise<string[]> {
  return [
    ...(valuesOf(selector).length > 0 ? await context.foreignKeys(selector) : []),
    ...(await eventFileGaps(context, selector)),
  ];
}

async function deleteUnheld(turn: StoreTurn, matching: readonly string[]): Promise<void> {
  const { context, selector, purge, row } = turn;
  const { store, keyring } = context;
  const subjects = subjectsOf(keyring, selector);
  if (row.emptied_at !== null) await oweToNewBackups(turn);
  for (const batch of inBatches(matching, TRACES_PER_DELETE)) {
    await write(store, async (tx) => {
      const held = await heldAmong(tx, keyring, await readHolds(tx, keyring), batch);
      const traceIds = batch.filter((id) => !held.has(id));
      if (traceIds.length === 0) return;
      await keepWrites(tx, await context.openReviews(tx), traceIds, subjects);
      await tombstoneTraces(tx, traceIds);
      const object = await highestClassOf(tx, traceIds);
      await audit(tx, { actor: purge.requested_by, action: 'traces.delete', object, purpose: purge.purpose });
      await deleteTraces(tx, traceIds);
      await noteWithdrawn(tx, purge.id, await withdrawCases(tx, { traceIds }));
    });
    await nextTurn();
  }
  await unlessHeld(turn, async (tx) => {
    await noteWithdrawn(
      tx,
      purge.id,
      await withdrawCases(tx, linksOf(keyring, selector), purge.requested_at),
    );
    await eraseFromKeptWrites(tx, await keptWritesIn(tx, scopeOf(keyring, selector)), subjects);
    const inUse = await erasablesInUse(tx);
    await eraseMentions(
      tx,
      (await mentionsIn(tx, selector)).filter(({ id }) => !inUse.has(id)),
    );
  });
}

/** A backup that was taken since the store was last empty may have copied what has come in meanwhile. */
async function oweToNewBackups({ context: { store }, row }: StoreTurn): Promise<void> {
  if ((await readBackups(store)).some(({ taken_at }) => taken_at >= (row.emptied_at ?? 0)))
    await write(store, (tx) =>
      queueTurn(tx, { purge_id: row.purge_id, name: OWN_BACKUPS }, 'A backup was taken meanwhile.'),
    );
}

/** The scan for held traces is too long for the write lock, so it is done again if a hold was placed meanwhile. */
async function unlessHeld(turn: StoreTurn, change: (tx: Writing) => Promise<void>): Promise<void> {
  const { store, keyring } = turn.context;
  const known = new Set((await readHolds(store, keyring)).map(({ id }) => id));
  if ((await holdsAgainst(store, keyring, turn.selector)).length > 0) return;
  const isDone = await write(store, async (tx) => {
    if ((await readHolds(tx, keyring)).some(({ id }) => !known.has(id))) return false;
    await change(tx);
    return true;
  });
  if (!isDone) await unlessHeld(turn, change);
}

async function whyWaiting(turn: StoreTurn, remaining: number): Promise<StoreOutcome | undefined> {
  const { store, keyring } = turn.context;
  // Even with nothing left, a hold keeps the tombstone away, and a late span would be stored.
  const holds = await holdsAgainst(store, keyring, turn.selector);
  if (holds.length > 0) return heldBy(holds, remaining);
  if (remaining === 0) return undefined;
  return (
    (await awaitingIncidents(turn)) ?? {
      state: 'pending',
      remaining,
      detail: 'More matched while the pass ran.',
    }
  );
}

/** The outcome of the last turn, if its cause still stands. It spares a purge that waits the scan of every event. */
async function whyStillWaiting(turn: StoreTurn): Promise<StoreOutcome | undefined> {
  const { row } = turn;
  if (row.state !== 'pending' || row.read_at === null) return undefined;
  const waiting = await awaitingIncidents(turn);
  return waiting?.remaining === row.remaining
    ? { ...waiting, outside: row.outside, uncovered: listIn(row.uncovered) }
    : undefined;
}

async function awaitingIncidents({
  context: { store },
  selector,
}: StoreTurn): Promise<StoreOutcome | undefined> {
  const inUse = await erasablesInUse(store);
  const users = (await mentionsIn(store, selector)).flatMap(({ id }) => inUse.get(id) ?? []);
  if (users.length === 0) return undefined;
  const detail = `The subject is an input of ${[...new Set(users)].join(', ')}, and is erased once that has ended.`;
  return { state: 'pending', remaining: users.length, detail };
}
