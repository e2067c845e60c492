import type { ExpiringStore } from '../plugin/kinds.ts';
import { write } from '../store/database.ts';
import { readPurgeStores, updatePurgeStore } from '../store/purges.ts';
import { formatDuration } from '../wording.ts';
import type { PurgeTarget } from './target.ts';

/** A provider's backups. They copy the other stores, so their time runs from when the last of those was emptied. */
export function expiringStore({ keptForMs }: ExpiringStore): PurgeTarget {
  return {
    async search() {
      const warning = `Its copies expire after ${formatDuration(keptForMs)}.`;
      return { found: null, matches: [], outside: null, uncovered: [], unsearched: [], warning };
    },

    async clear({ context: { plugins, store }, row }) {
      const awaiting = { state: 'awaiting-expiry', remaining: null } as const;
      const originals = (await readPurgeStores(store, row.purge_id)).filter(
        ({ name }) => !plugins.does('expiring', name),
      );
      const times = originals.map(({ emptied_at }) => emptied_at);
      if (!times.every((time) => time !== null))
        return { ...awaiting, detail: 'Its copies begin to expire once the other stores are empty.' };

      const deleted_at = Math.max(row.deleted_at ?? Date.now(), ...times);
      await write(store, (tx) => updatePurgeStore(tx, row, { deleted_at }));
      const dueAt = deleted_at + keptForMs;
      const date = new Date(dueAt).toISOString();
      if (dueAt > Date.now()) return { ...awaiting, dueAt, detail: `Its last copy expires at ${date}.` };
      return {
        state: 'empty',
        remaining: null,
        detail: `Its last copy expired at ${date}.`,
        uncovered: originals
          .filter(({ state }) => state === 'partial')
          .map(({ name }) => `It may have newer copies of what is left in ${name}.`),
      };
    },
  };
}
