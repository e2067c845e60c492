import type { DataStore, Selector as StoreSelector } from '../../connectors/kinds.ts';
import { declared } from '../../policy/names.ts';
import { write } from '../../store/database.ts';
import { updatePurgeStore } from '../../store/purges.ts';
import { heldBy, type Hold, readHolds } from './holds.ts';
import { holdsAgainst, sharesRecords } from './overlap.ts';
import type { Place, Turn } from './place.ts';
import type { Selector } from './selector.ts';

const FIRST_RESEND_MS = 5000;
const MAX_RESEND_MS = 6 * 3_600_000;

/** A store behind a connector. Its word that it has deleted counts for nothing: only the read-back does. */
export function connectedStore(data: DataStore): Place {
  return {
    count: (_context, selector) => data.count(storeSelector(selector)),

    async clear(turn) {
      const { context, row } = turn;
      const selector = storeSelector(turn.selector);
      let remaining = await data.count(selector);
      await turn.noteFound(remaining);
      if (remaining === 0) return 'empty';
      const holds = await holdsOver(turn, data);
      if (holds.length > 0) return heldBy(holds, remaining);

      if (turn.isAsked || Date.now() >= resendAt(turn)) {
        await data.remove(selector);
        await write(context.store, (tx) =>
          updatePurgeStore(tx, row, { deletes: row.deletes + 1, deleted_at: Date.now() }),
        );
        remaining = await data.count(selector);
        if (remaining === 0) return 'empty';
      }
      const dueAt = await data.lockedUntil?.(selector);
      if (dueAt === undefined)
        return { state: 'pending', remaining, detail: 'It took the delete, and still reads back records.' };
      const detail = `The store has locked them until ${new Date(dueAt).toISOString()}.`;
      return { state: 'awaiting-expiry', remaining, detail, dueAt };
    },
  };
}

export function storeSelector({ subject, recipient, traces, since, until }: Selector): StoreSelector {
  return { subject, recipient, traces, since, until };
}

/** A platform may allow as few as 50 deletes a day, and this sends about nine. */
function resendAt({ row }: Turn): number {
  if (row.deleted_at === null || row.state === 'awaiting-expiry') return 0;
  return row.deleted_at + Math.min(FIRST_RESEND_MS * 4 ** (row.deletes - 1), MAX_RESEND_MS);
}

async function holdsOver({ context, selector, row }: Turn, data: DataStore): Promise<Hold[]> {
  const { project, store, keyring } = context;
  const holds = await holdsAgainst(store, keyring, selector);
  if (holds.length > 0) return holds;
  for (const hold of await readHolds(store, keyring)) {
    const { agent } = hold.scope;
    const isItsStore = !agent || declared(project.config.agents, agent)?.stores.includes(row.name);
    if (isItsStore && (await sharesRecords(data, hold.scope, selector))) holds.push(hold);
  }
  return holds;
}
