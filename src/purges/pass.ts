import { safeMessage } from '../errors.ts';
import { audit } from '../store/audit.ts';
import { write, type Writing } from '../store/database.ts';
import type { PurgeRow, PurgeStoreRow } from '../store/governance-tables.ts';
import {
  findPurge,
  lastReleaseOfHold,
  readPurge,
  readPurgeStore,
  readPurgeStores,
  supersede,
  updatePurge,
  updatePurgeStore,
} from '../store/purges.ts';
import { queueSignal } from '../store/signals.ts';
import type { PurgeServices } from './context.ts';
import { lineAfterCount, lineAfterTurn } from './receipt-line.ts';
import { withPassLock, PASS_LEASE_MS } from './pass-lock.ts';
import type { StoreOutcome, StoreTurn } from './target.ts';
import { targetNamed } from './targets.ts';
import { unseal } from './selector.ts';
import { isEmptied, isUnsettled } from './states.ts';

const MIN_RECHECK_MS = 1000;
const MAX_RECHECK_MS = 300_000;
/** A purge that waits rests this many times as long as it works. */
const REST_PER_WORK = 20;

const KEY_IS_GONE = 'The key that sealed the subject is gone from `pseudonymKeys`. Put it back.';

export interface PassOptions extends Partial<Pick<StoreTurn, 'reason' | 'mustCompact'>> {
  /** Leaves the other stores as they are. */
  only?: (row: PurgeStoreRow) => boolean;
}

type Aim = Pick<StoreTurn, 'selector' | 'isOpen' | 'cutOff'>;

/** Gives the stores their turns. Each outcome is stored as it comes, so a crash loses none. */
export function runPass(context: PurgeServices, id: string, options: PassOptions = {}): Promise<void> {
  return withPassLock(context.store, id, () => pass(context, id, options));
}

/** Runs a pass if one is due, and says how long until the next. Null: none is due. */
export async function passIfDue(context: PurgeServices, id: string): Promise<number | null> {
  const dueInMs = async (): Promise<number | null> => {
    const dueAt = (await findPurge(context.store, id))?.due_at ?? null;
    return dueAt === null ? null : Math.max(0, dueAt - Date.now());
  };
  // Asked twice, since the pass that this one waited for may have done its work.
  if ((await dueInMs()) === 0)
    await withPassLock(
      context.store,
      id,
      async () => (await dueInMs()) === 0 && pass(context, id, { isByWorkflow: true }),
    );
  return dueInMs();
}

async function pass(
  context: PurgeServices,
  id: string,
  options: PassOptions & { isByWorkflow?: boolean },
): Promise<void> {
  const { plugins, store } = context;
  const { reason = 'due', mustCompact = false, only = () => true } = options;
  const began = { at: Date.now(), tick: performance.now() };
  if ((await readPurge(store, id)).selector === null) return;
  const wasDone = (await readPurgeStores(store, id)).every(({ state }) => isEmptied(state));
  await write(store, (tx) => updatePurge(tx, id, { due_at: began.at + PASS_LEASE_MS }));

  const releasedAt = await lastReleaseOfHold(store);
  // A provider's backups expire only after the originals have gone, so they are judged last, and always.
  const isLast = ({ name }: PurgeStoreRow): boolean => plugins.does('expiring', name);
  const hasTurn = (row: PurgeStoreRow): boolean =>
    isLast(row) || (only(row) && (reason !== 'due' || needsTurn(row, releasedAt)));
  for (const done = new Set<string>(); ;) {
    // Read anew each time: a turn may add a store, tools may resume, and the inputs may be corrected.
    const rows = (await readPurgeStores(store, id)).filter((row) => !done.has(row.name) && hasTurn(row));
    const row = rows.find((candidate) => !isLast(candidate)) ?? rows[0];
    if (!row) break;
    done.add(row.name);
    const purge = await readPurge(store, id);
    const aim = await aimOf(context, purge);
    if (aim === 'superseded') return write(store, (tx) => supersede(tx, id));
    await takeTurn(context, purge, row, aim && { ...aim, reason, mustCompact });
  }
  await write(store, async (tx) => {
    await endPass(tx, id, wasDone, performance.now() - began.tick);
    if (!options.isByWorkflow) await queueSignal(tx, id);
  });
}

function needsTurn({ state, due_at, read_at }: PurgeStoreRow, releasedAt: number): boolean {
  if (state === 'held') return releasedAt >= (read_at ?? 0);
  return (isUnsettled(state) || state === 'awaiting-expiry') && (due_at ?? 0) <= Date.now();
}

/** What a purge is to delete as of now. A step's purge follows its incident's window. */
async function aimOf(context: PurgeServices, purge: PurgeRow): Promise<Aim | 'superseded' | undefined> {
  if (purge.selector === null) return 'superseded';
  const selector = unseal(context.keyring, purge.selector);
  if (!selector) return undefined;
  const { incident_id: incident, step_id: step } = purge;
  if (incident === null || step === null)
    return { selector, isOpen: false, cutOff: Math.min(selector.until, purge.requested_at) };

  const now = Date.now();
  const { windowEnd, isWanted } = await context.standingOf({ incident, step }, selector);
  if (!isWanted) return 'superseded';
  const until = windowEnd ?? Math.max(now, selector.until);
  return { selector: { ...selector, until }, isOpen: windowEnd === null, cutOff: windowEnd ?? now };
}

async function takeTurn(
  context: PurgeServices,
  purge: PurgeRow,
  row: PurgeStoreRow,
  aim: (Aim & Pick<StoreTurn, 'reason' | 'mustCompact'>) | undefined,
): Promise<void> {
  const readAt = Date.now();
  const change = (lineAfter: (line: PurgeStoreRow) => Partial<PurgeStoreRow>): Promise<void> =>
    write(context.store, async (tx) =>
      updatePurgeStore(tx, row, lineAfter((await readPurgeStore(tx, row)) ?? row)),
    );
  const noteFound = (found: number): Promise<void> => change((line) => lineAfterCount(line, found));

  let outcome: StoreOutcome = { state: 'unreachable', remaining: null, detail: KEY_IS_GONE };
  try {
    if (aim)
      outcome = await targetNamed(context.plugins, row.name).clear({
        ...aim,
        context,
        purge,
        row,
        noteFound,
      });
  } catch (error) {
    outcome.detail = safeMessage(error);
  }
  await change((line) => lineAfterTurn(context, line, aim?.selector ?? {}, outcome, readAt));

  if (!aim || aim.selector.traces) return;
  const { since, until } = aim.selector;
  if (until !== purge.until) await write(context.store, (tx) => updatePurge(tx, purge.id, { since, until }));
}

async function endPass(tx: Writing, id: string, wasDone: boolean, workedMs: number): Promise<void> {
  const purge = await readPurge(tx, id);
  if (purge.superseded_at !== null) return;
  const rows = await readPurgeStores(tx, id);
  if (!wasDone && rows.every(({ state }) => isEmptied(state)))
    await audit(tx, { actor: purge.requested_by, action: 'purges.finish', object: id });

  const now = Date.now();
  const restMs = Math.max((now - purge.requested_at) / 4, workedMs * REST_PER_WORK);
  const recheckAt = now + Math.round(Math.min(restMs, MAX_RECHECK_MS));
  const releasedAt = await lastReleaseOfHold(tx);
  const dues = rows.flatMap((row) => {
    if (row.due_at !== null) return row.due_at;
    return row.state !== 'awaiting-expiry' && needsTurn(row, releasedAt) ? recheckAt : [];
  });
  const due_at = dues.length > 0 ? Math.max(now + MIN_RECHECK_MS, Math.min(...dues)) : null;
  await updatePurge(tx, id, { passed_at: now, due_at });
}
