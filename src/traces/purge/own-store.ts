import { setImmediate as nextTurn } from 'node:timers/promises';
import { inBatches } from '../../batches.ts';
import { DEFAULT_LEASE_MS } from '../../config/agents.ts';
import { declared } from '../../policy/names.ts';
import { audit } from '../../store/audit.ts';
import { casesHolding, withdrawCases } from '../../store/cases.ts';
import { compact, compactionMs } from '../../store/compact.ts';
import { type Store, write, type Writing } from '../../store/database.ts';
import { deleteTraces, highestClassOf } from '../../store/events.ts';
import { keepWrites } from '../../store/kept-writes.ts';
import { erasablesInUse, eraseMentions, findMentions, type Mention } from '../../store/mentions.ts';
import { noteWithdrawn } from '../../store/purges.ts';
import { buryScope, buryTraces } from '../../store/tombstones.ts';
import { findTraces } from '../../store/trace-scope.ts';
import { formatDuration } from '../../wording.ts';
import type { Governing, Outcome } from './context.ts';
import { heldAmong, heldBy, readHolds } from './holds.ts';
import { holdsAgainst, linksOf } from './overlap.ts';
import type { Place, Turn } from './place.ts';
import { scopeOf, type Selector, valuesOf } from './selector.ts';

/** Few enough that a lease never waits long for the write lock. */
const TRACES_PER_DELETE = 200;

/** Firebreak's own traces, the cases made from them, and what its incidents say of the subject. */
export const ownStore: Place = {
  count: countIn,

  async clear(turn) {
    const { context, selector, row } = turn;
    const { keyring } = context;
    const before = await ownStore.count(context, selector);
    await turn.noteFound(before);
    // The tombstone comes first, so no span slips in behind the scan.
    await unlessHeld(turn, (tx) => buryScope(tx, buriedScope(turn)));
    await deleteUnheld(turn);
    await unlessHeld(turn, async (tx) => {
      await noteWithdrawn(tx, row.purge_id, await withdrawCases(tx, linksOf(keyring, selector)));
      const inUse = await erasablesInUse(tx);
      await eraseMentions(
        tx,
        (await mentionsIn(tx, selector)).filter(({ id }) => !inUse.has(id)),
      );
    });

    const remaining = await ownStore.count(context, selector);
    const waiting = await whyWaiting(turn, remaining);
    if (waiting && remaining === before) return waiting;
    const lingering = await compactBetweenLeases(context, turn.mustCompact);
    if (waiting || !lingering) return waiting ?? 'empty';
    const advice = `\`firebreak purge retry ${row.purge_id} --compact\` does it now.`;
    return { state: 'pending', remaining, detail: `The rows are deleted. ${lingering} ${advice}` };
  },
};

/** The traces that match, the cases that outlived theirs, and the notes and inputs that name the subject. */
export async function countIn(
  { store, keyring }: Pick<Governing, 'store' | 'keyring'>,
  selector: Selector,
): Promise<number> {
  const traceIds = await findTraces(store, scopeOf(keyring, selector));
  const links = linksOf(keyring, selector);
  const cases = await casesHolding(store, { ...links, traceIds: [...traceIds, ...links.traceIds] });
  return traceIds.length + cases.length + (await mentionsIn(store, selector)).length;
}

/** Only a purge of all of a subject's history rewrites the record of incidents. */
export function mentionsIn(store: Store, selector: Selector): Promise<Mention[]> {
  return findMentions(store, selector.since === 0 && !selector.agent ? valuesOf(selector) : []);
}

/** The cut-off is never later than the request, so the subject's later traces are stored. */
export function buriedScope({ context, selector, requestedAt }: Turn): ReturnType<typeof scopeOf> {
  return scopeOf(context.keyring, { ...selector, until: Math.min(selector.until, requestedAt) });
}

/** Removes deleted rows' bytes from the files, or says why not yet. */
export async function compactBetweenLeases(
  { project, store }: Governing,
  isForced = false,
): Promise<string | undefined> {
  const live = await store
    .selectFrom('replicas')
    .select('agent')
    .where('lease_until', '>', Date.now())
    .execute();
  const needsMs = await compactionMs(store);
  const wouldLapse = live.some(
    ({ agent }) => needsMs > (declared(project.config.agents, agent)?.leaseFor ?? DEFAULT_LEASE_MS) / 2,
  );
  if (wouldLapse && !isForced)
    return `Rewriting the file may take ${formatDuration(needsMs)}, in which leases would lapse, so it waits until no replica is live.`;
  return (await compact(store)) ? undefined : 'Another process is reading the old pages.';
}

async function deleteUnheld({ context, selector, row, requestedBy, purpose }: Turn): Promise<void> {
  const { store, keyring } = context;
  const scope = scopeOf(keyring, selector);
  for (const batch of inBatches(await findTraces(store, scope), TRACES_PER_DELETE)) {
    await write(store, async (tx) => {
      const held = await heldAmong(tx, keyring, await readHolds(tx, keyring), batch);
      const traceIds = batch.filter((id) => !held.has(id));
      if (traceIds.length === 0) return;
      await keepWrites(tx, await context.openReviews(tx), traceIds, scope.pseudonyms ?? []);
      await buryTraces(tx, traceIds);
      const object = await highestClassOf(tx, traceIds);
      await audit(tx, { actor: requestedBy, action: 'traces.delete', object, purpose });
      await deleteTraces(tx, traceIds);
      await noteWithdrawn(tx, row.purge_id, await withdrawCases(tx, { traceIds, pseudonyms: [] }));
    });
    await nextTurn();
  }
}

/** The scan for held traces is too long for the write lock, so it is done again if a hold was placed meanwhile. */
async function unlessHeld(turn: Turn, change: (tx: Writing) => Promise<void>): Promise<void> {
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

async function whyWaiting({ context, selector }: Turn, remaining: number): Promise<Outcome | undefined> {
  const { store, keyring } = context;
  // Even with nothing left, a hold keeps the tombstone away, and a late span would be stored.
  const holds = await holdsAgainst(store, keyring, selector);
  if (holds.length > 0) return heldBy(holds, remaining);
  if (remaining === 0) return undefined;
  const inUse = await erasablesInUse(store);
  const incidents = new Set((await mentionsIn(store, selector)).flatMap(({ id }) => inUse.get(id) ?? []));
  const detail =
    incidents.size > 0
      ? `The subject is an input of ${[...incidents].join(', ')}, and is erased once that has ended.`
      : 'More matched while the pass ran.';
  return { state: 'pending', remaining, detail };
}
