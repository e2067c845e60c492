import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { inBatches } from '../../batches.ts';
import { draftOf, isBackup, readBackups } from '../../store/backup.ts';
import { withdrawCases } from '../../store/cases.ts';
import { compact } from '../../store/compact.ts';
import { openStore, type Store, write } from '../../store/database.ts';
import { deleteTraces } from '../../store/events.ts';
import { eraseMentions } from '../../store/mentions.ts';
import { buryScope, buryTraces } from '../../store/tombstones.ts';
import { findTraces, holdsAny } from '../../store/trace-scope.ts';
import type { Governing } from './context.ts';
import { heldAmong, heldBy, type Hold, readHolds } from './holds.ts';
import { holdsAgainst, linksOf } from './overlap.ts';
import { buriedScope, countIn, mentionsIn } from './own-store.ts';
import type { Place, Turn } from './place.ts';
import { scopeOf } from './selector.ts';

/** The files that `firebreak backup` wrote. Each is a store, so it is purged like one. */
export const ownBackups: Place = {
  async count(context, selector) {
    let found = 0;
    for await (const store of eachBackup(context))
      found += await countIn({ store, keyring: context.keyring }, selector);
    return found;
  },

  async clear(turn) {
    const { context, selector } = turn;
    const draft = (await readBackups(context.store)).map(draftOf).find((file) => existsSync(file));
    if (draft)
      return {
        state: 'pending',
        remaining: null,
        detail: `${draft} is being written. If it is not, delete it.`,
      };
    await turn.noteFound(await ownBackups.count(context, selector));
    const holds: Hold[] = [];
    let isCompact = true;
    for await (const backup of eachBackup(context)) {
      holds.push(...(await clearBackup(turn, backup)));
      isCompact = (await compact(backup)) && isCompact;
    }
    const remaining = await ownBackups.count(context, selector);
    if (holds.length > 0) return heldBy(holds, remaining);
    if (remaining > 0 || !isCompact) return { state: 'pending', remaining, detail: 'A backup is in use.' };
    const elsewhere = (await readBackups(context.store)).filter(
      ({ host, path }) => host !== hostname() && !existsSync(path),
    );
    if (elsewhere.length === 0) return 'empty';
    const hosts = [...new Set(elsewhere.map(({ host }) => host))].join(', ');
    const detail = `Backups that were written on ${hosts} cannot be opened from here. Once they are deleted, run \`firebreak backup --forget-missing\`.`;
    return { state: 'awaiting-expiry', remaining: null, detail };
  },
};

async function* eachBackup({ store }: Governing): AsyncGenerator<Store> {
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
async function clearBackup(turn: Turn, backup: Store): Promise<Hold[]> {
  const { selector } = turn;
  const { store, keyring } = turn.context;
  const traceIds = await findTraces(backup, scopeOf(keyring, selector));
  const held = await heldAmong(backup, keyring, await readHolds(store, keyring), traceIds);
  const holds = [...(await holdsAgainst(store, keyring, selector)), ...held.values()];
  if (holds.length > 0) return holds;

  const links = linksOf(keyring, selector);
  await write(backup, async (tx) => {
    // If the store is lost, this backup's tombstones are all that a restore has.
    await buryScope(tx, buriedScope(turn));
    await buryTraces(tx, traceIds);
    await withdrawCases(tx, { ...links, traceIds: [...traceIds, ...links.traceIds] });
    await eraseMentions(tx, await mentionsIn(tx, selector));
    await deleteTraces(tx, traceIds);
    // The store's own copy of the evidence is the one that is held, and the one that lapses.
    for (const needles of inBatches([...traceIds, ...links.traceIds, ...links.pseudonyms], 100)) {
      await tx.deleteFrom('evidence').where(holdsAny('bundle', needles)).execute();
      await tx.deleteFrom('kept_writes').where(holdsAny('body', needles)).execute();
    }
  });
  return [];
}
