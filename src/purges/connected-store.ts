import type { DataStore, Selector as StoreSelector } from '../plugin/kinds.ts';
import { canSelect, termsOf } from '../plugin/selector.ts';
import { declared } from '../names.ts';
import { write } from '../store/database.ts';
import { readPurgeStores, updatePurgeStore } from '../store/purges.ts';
import { ALL_TIME, END_OF_TIME } from '../store/trace-scope.ts';
import { formatDuration } from '../wording.ts';
import { heldBy, type Hold, readHolds } from './holds.ts';
import { holdsAgainst, sharesRecords } from './overlap.ts';
import { knowingOwnOutput } from './own-output.ts';
import type { SearchCoverage, StoreOutcome, PurgeTarget, StoreSearch, StoreTurn } from './target.ts';
import { isWindowAlone, type Selector } from './selector.ts';

const FIRST_RESEND_MS = 5000;
const MAX_RESEND_MS = 6 * 3_600_000;

type Look = StoreSearch & { found: number; at: number };

/** A store behind a connector. Its word that it has deleted counts for nothing: only the read-back does. */
export function connectedStore(connected: DataStore): PurgeTarget {
  return {
    fillsLate: Boolean(connected.ingestionDelayMs),
    outOfReach: connected.outOfReach,

    async search(context, selector, stores) {
      const data = await knowingOwnOutput(connected, context, { stores, requestedAt: Infinity });
      if (!canSelect(data, selector)) return { ...notSearched(data, selector), found: null, matches: [] };
      const seen = await look(data, selector);
      const isWider = seen.found > 0 && !isTimed(data) && selector.since > 0;
      const warning = isWider ? 'It keeps no times, so those outside the window go too.' : undefined;
      return { ...seen, outside: await countOutside(data, selector, seen.found), warning };
    },

    async clear(turn) {
      const { context, purge, selector } = turn;
      const stores = (await readPurgeStores(context.store, purge.id)).map(({ name }) => name);
      const data = await knowingOwnOutput(connected, context, { stores, requestedAt: purge.requested_at });
      if (!canSelect(data, selector))
        return { ...notSearched(data, selector), state: 'empty', remaining: null, detail: '' };
      let seen = await look(data, selector);
      if (seen.found > 0 && (await mayBeLater(turn, data, seen.found)))
        return { ...seen, state: 'empty', remaining: 0, outside: seen.found, later: seen };

      await turn.noteFound(seen.found);
      if (seen.found === 0) return readBack(turn, data, seen);
      const holds = await holdsOver(turn, data);
      if (holds.length > 0) return { ...seen, ...heldBy(holds, seen.found) };
      if (needsDelete(turn, seen.found)) {
        await remove(turn, data);
        seen = await look(data, selector);
        if (seen.found === 0) return readBack(turn, data, seen);
      }

      const left = { ...seen, remaining: seen.found };
      const dueAt = await data.lockedUntil?.(storeSelector(selector));
      if (dueAt === undefined)
        return { ...left, state: 'pending', detail: 'It took the delete, and still reads back records.' };
      const detail = `The store has locked them until ${new Date(dueAt).toISOString()}.`;
      return { ...left, state: 'awaiting-expiry', detail, dueAt };
    },
  };
}

function storeSelector({ subject, recipient, traces, since, until }: Selector): StoreSelector {
  return { subject, recipient, traces, since, until };
}

function isTimed({ selectsBy }: DataStore): boolean {
  return selectsBy.includes('window');
}

async function look(data: DataStore, selector: Selector): Promise<Look> {
  const begun = { ...notSearched(data, selector), at: Date.now() };
  if (!data.survey) return { ...begun, found: await data.count(storeSelector(selector)), matches: [] };
  const survey = await data.survey(storeSelector(selector));
  return { ...begun, ...survey, found: survey.matches.reduce((sum, { records }) => sum + records, 0) };
}

function notSearched({ selectsBy }: DataStore, selector: Selector): SearchCoverage {
  const asked = isWindowAlone(selector) ? (['window'] as const) : termsOf(selector).map(([part]) => part);
  const parts = [...new Set(asked)].filter((part) => !selectsBy.includes(part));
  const uncovered = parts.map((part) => `It was not searched by ${part}: its settings give no way to.`);
  return { outside: null, unsearched: [], uncovered };
}

/** A store that is not known to keep times is asked too, since it may still heed the window that it is sent. */
async function countOutside(data: DataStore, selector: Selector, inside: number): Promise<number> {
  if (selector.traces) return 0;
  return Math.max(0, (await data.count({ ...storeSelector(selector), ...ALL_TIME })) - inside);
}

function after(selector: Selector): Selector {
  return { ...selector, since: Math.min(selector.until + 1, END_OF_TIME), until: END_OF_TIME };
}

/**
 * Whether a match in a store that had been emptied may date from after the window's end: it has no time, or it is
 * in a file that was written on both sides of that end. No plan named such a record.
 */
async function mayBeLater(
  { row, selector, isOpen }: StoreTurn,
  data: DataStore,
  found: number,
): Promise<boolean> {
  if (isOpen || row.emptied_at === null || isWindowAlone(selector) || selector.until >= Date.now())
    return false;
  if (!isTimed(data)) return true;
  const later = await data.count(storeSelector(after(selector)));
  return later > 0 && found + later > (await data.count({ ...storeSelector(selector), until: END_OF_TIME }));
}

/** What an empty read is worth. */
async function readBack(turn: StoreTurn, data: DataStore, seen: Look): Promise<StoreOutcome> {
  const { purge, selector, isOpen } = turn;
  // Around a window alone lies the whole store, which is not worth counting at each pass.
  const outside = isWindowAlone(selector) ? null : await countOutside(data, selector, 0);
  const later = outside && purge.incident_id !== null ? await look(data, after(selector)) : undefined;
  const empty = { ...seen, state: 'empty', remaining: 0, outside } as const;
  if (isOpen && later?.found) return { ...empty, whyPending: 'More was written while the pass ran.' };

  // A runbook may have no resume, so an open window must not keep the store pending for good.
  const { ingestionDelayMs = 0 } = data;
  const finalAt = (isOpen ? purge.requested_at : turn.cutOff) + ingestionDelayMs;
  const outcome = { ...empty, later: later?.found ? later : undefined };
  if (ingestionDelayMs === 0 || seen.at >= finalAt) return outcome;
  const whyPending = `It may show a record ${formatDuration(ingestionDelayMs)} late, so it is read again at ${new Date(finalAt).toISOString()}.`;
  return { ...outcome, whyPending, dueAt: finalAt };
}

/** A platform may allow as few as 50 deletes a day, and for the same records this sends about nine. */
function needsDelete({ row, reason }: StoreTurn, found: number): boolean {
  if (reason === 'retry' || row.deleted_at === null || row.state === 'awaiting-expiry') return true;
  if (row.emptied_at !== null || found > (row.remaining ?? found)) return true;
  return Date.now() >= row.deleted_at + Math.min(FIRST_RESEND_MS * 4 ** (row.deletes - 1), MAX_RESEND_MS);
}

async function remove({ context, selector, row }: StoreTurn, data: DataStore): Promise<void> {
  await data.remove(storeSelector(selector));
  await write(context.store, (tx) =>
    updatePurgeStore(tx, row, { deletes: row.deletes + 1, deleted_at: Date.now() }),
  );
}

async function holdsOver({ context, selector, row }: StoreTurn, data: DataStore): Promise<Hold[]> {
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
