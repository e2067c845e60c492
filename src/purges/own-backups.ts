import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { draftOf, isBackup, readBackups } from '../store/backup.ts';
import { withdrawCases } from '../store/cases.ts';
import { claimsOfSubjects, eraseClaimsIn } from '../store/claim-lifetime.ts';
import { compact } from '../store/compact.ts';
import { openStore, type Store, write } from '../store/database.ts';
import { deleteTraces } from '../store/events.ts';
import { eraseMentions } from '../store/mentions.ts';
import { deleteCopies, eraseFromKeptWrites } from '../store/purged-copies.ts';
import { tombstoneScope, tombstoneTraces } from '../store/tombstones.ts';
import type { GovernanceServices } from './context.ts';
import { heldAmong, heldBy, type Hold, readHolds } from './holds.ts';
import { maskEarlierReceipts } from './names.ts';
import { holdsAgainst, linksOf } from './overlap.ts';
import { scopeToTombstone, findRecords, mentionsIn, type OwnRecords } from './own-records.ts';
import type { PurgeTarget, StoreTurn } from './target.ts';
import { isWindowAlone, scopeOf, type Selector } from './selector.ts';

/** The files that `firebreak backup` wrote. Each is a store, so it is purged like one. */
export const ownBackups: PurgeTarget = {
  fillsLate: true,

  async search(context, selector) {
    return { ...(await countIn(context, selector, Date.now())), matches: [], unsearched: [], uncovered: [] };
  },

  async clear(turn) {
    const { context, selector, purge, row } = turn;
    const backups = await readBackups(context.store);
    const draft = backups.map(draftOf).find((file) => existsSync(file));
    if (draft)
      return {
        state: 'pending',
        remaining: null,
        detail: `${draft} is being written. If it is not, delete it.`,
      };

    const before = await countIn(context, selector, purge.requested_at);
    await turn.noteFound(before.found);
    const isAsItWas = before.found === 0 && row.emptied_at !== null;
    const holds: Hold[] = [];
    let isCompact = true;
    for await (const backup of isAsItWas ? [] : eachBackup(context)) {
      holds.push(...(await clearBackup(turn, backup)));
      isCompact = (await compact(backup)) && isCompact;
    }
    const after = before.found > 0 ? await countIn(context, selector, purge.requested_at) : before;
    const left = { remaining: after.found, outside: isWindowAlone(selector) ? null : after.outside };
    if (holds.length > 0) return { ...left, ...heldBy(holds, after.found) };
    if (after.found > 0 || !isCompact) return { ...left, state: 'pending', detail: 'A backup is in use.' };

    const elsewhere = backups.filter(({ host, path }) => host !== hostname() && !existsSync(path));
    if (elsewhere.length === 0) return { ...left, state: 'empty' };
    const hosts = [...new Set(elsewhere.map(({ host }) => host))].join(', ');
    const detail = `Backups that were written on ${hosts} cannot be opened from here. Once they are deleted, run \`firebreak backup --forget-missing\`.`;
    return { state: 'awaiting-expiry', remaining: null, detail };
  },
};

async function countIn(
  context: GovernanceServices,
  selector: Selector,
  filedBy: number,
): Promise<Pick<OwnRecords, 'found' | 'outside'>> {
  const total = { found: 0, outside: 0 };
  for await (const backup of eachBackup(context)) {
    const { found, outside } = await findRecords(backup, context.keyring, selector, filedBy);
    total.found += found + (await claimsOfSubjects(backup, scopeOf(context.keyring, selector))).length;
    total.outside += outside;
  }
  return total;
}

async function* eachBackup({ store }: GovernanceServices): AsyncGenerator<Store> {
  for (const path of new Set((await readBackups(store)).map((backup) => backup.path))) {
    if (!isBackup(path)) continue;
    const backup = await openStore(path);
    try {
      yield backup;
    } finally {
      await backup.destroy();
    }
  }
}

/** Gives the holds that kept it. They are today's, not the backup's own. */
async function clearBackup(turn: StoreTurn, backup: Store): Promise<Hold[]> {
  const { selector, purge } = turn;
  const { store, keyring } = turn.context;
  const { traceIds, keptWrites } = await findRecords(backup, keyring, selector, purge.requested_at);
  const held = await heldAmong(backup, keyring, await readHolds(store, keyring), traceIds);
  const holds = [...(await holdsAgainst(store, keyring, selector)), ...held.values()];
  if (holds.length > 0) return holds;

  const links = linksOf(keyring, selector);
  await write(backup, async (tx) => {
    // If the store is lost, this backup's tombstones are all that a restore has.
    await tombstoneScope(tx, scopeToTombstone(turn));
    await tombstoneTraces(tx, traceIds);
    await withdrawCases(tx, { traceIds });
    await withdrawCases(tx, links, purge.requested_at);
    await eraseMentions(tx, await mentionsIn(tx, selector));
    await maskEarlierReceipts(tx, selector);
    await deleteTraces(tx, traceIds);
    await eraseClaimsIn(tx, await claimsOfSubjects(tx, scopeOf(keyring, selector)));
    await eraseFromKeptWrites(tx, keptWrites, links);
    await deleteCopies(tx, { ...links, traceIds: [...traceIds, ...links.traceIds] });
  });
  return [];
}
