import type { ExpiringStore } from '../../connectors/kinds.ts';
import { safeMessage } from '../../errors.ts';
import type { Purpose } from '../../policy/roles.ts';
import { audit } from '../../store/audit.ts';
import { write, type Writing } from '../../store/database.ts';
import type { PurgeRow, PurgeStoreRow } from '../../store/governance-tables.ts';
import {
  findPurge,
  readPurge,
  readPurgeStore,
  readPurgeStores,
  updatePurge,
  updatePurgeStore,
} from '../../store/purges.ts';
import { emptied, type Outcome, type Purging } from './context.ts';
import type { Turn } from './place.ts';
import { placeNamed } from './places.ts';
import type { PurgePlan } from './plan.ts';
import { isEmptied, isUnsettled } from './receipt.ts';
import { seal, unseal } from './selector.ts';

/** If a pass has not ended in this time, its process is taken for dead and another pass begins. */
const PASS_LEASE_MS = 15_000;
const MAX_RECHECK_MS = 300_000;

export type PassOptions = Partial<Pick<Turn, 'isAsked' | 'mustCompact'>>;

export interface Request {
  id: string;
  actor: string;
  /** Default: `incident`. */
  purpose?: Purpose | undefined;
  incident?: { id: string; step: string };
}

/** Stores a purge, so that it is finished even if this process dies. One that has this id is left as it is. */
export async function recordPurge(
  tx: Writing,
  { keyring }: Purging,
  { id, actor, purpose = 'incident', incident }: Request,
  plan: PurgePlan,
): Promise<boolean> {
  if (await findPurge(tx, id)) return false;
  const now = Date.now();
  await tx
    .insertInto('purges')
    .values({
      id,
      incident_id: incident?.id,
      step_id: incident?.step,
      requested_by: actor,
      purpose,
      requested_at: now,
      selector: seal(keyring, plan.selector),
      out_of_reach: JSON.stringify(plan.outOfReach),
      withdrawn_cases: '[]',
      due_at: now + PASS_LEASE_MS,
    })
    .execute();
  const waiting = { purge_id: id, state: 'pending', detail: 'Its turn has not come.', deletes: 0 } as const;
  await tx
    .insertInto('purge_stores')
    .values(
      plan.stores.map(({ name, found }, position) => ({
        ...waiting,
        name,
        position,
        found,
        remaining: found,
      })),
    )
    .execute();
  await audit(tx, { actor, action: 'purges.start', object: id, purpose });
  return true;
}

/** Gives each store that is not yet empty its turn. Each outcome is stored as it comes, so a crash loses none. */
export async function runPass(context: Purging, id: string, options: PassOptions = {}): Promise<void> {
  const { store } = context;
  const purge = await readPurge(store, id);
  if (purge.selector === null) return;
  const began = Date.now();
  await write(store, (tx) => updatePurge(tx, id, { due_at: began + PASS_LEASE_MS }));

  const dues: number[] = [];
  // A provider's backups expire only after the originals have gone, so they are judged last.
  const rows = (await readPurgeStores(store, id)).filter(({ state }) => !isEmptied(state));
  for (const row of rows.toSorted(
    (a, b) => Number(isExpiring(context, a)) - Number(isExpiring(context, b)),
  )) {
    const outcome = await takeTurn(context, purge, row, options);
    await write(store, (tx) => settle(tx, row, outcome));
    if (outcome !== 'empty' && outcome.dueAt !== undefined) dues.push(outcome.dueAt);
  }

  await write(store, async (tx) => {
    const states = (await readPurgeStores(tx, id)).map(({ state }) => state);
    const now = Date.now();
    if (states.every(isEmptied)) {
      if ((await readPurge(tx, id)).selector !== null)
        await audit(tx, { actor: purge.requested_by, action: 'purges.finish', object: id });
      return updatePurge(tx, id, { passed_at: now, due_at: null, selector: null });
    }
    const released = await tx.selectFrom('holds').select('id').where('released_at', '>=', began).execute();
    if (states.some(isUnsettled) || released.length > 0) dues.push(now + backOff(now - purge.requested_at));
    const due_at = dues.length > 0 ? Math.max(now + backOff(0), Math.min(...dues)) : null;
    return updatePurge(tx, id, { passed_at: now, due_at });
  });
}

/** Runs a pass if one is due, and says how long until the next. Null: none is owed. */
export async function passIfDue(context: Purging, id: string): Promise<number | null> {
  const dueInMs = async (): Promise<number | null> => {
    const dueAt = (await findPurge(context.store, id))?.due_at ?? null;
    return dueAt === null ? null : Math.max(0, dueAt - Date.now());
  };
  if ((await dueInMs()) === 0) await runPass(context, id);
  return dueInMs();
}

async function takeTurn(
  context: Purging,
  purge: PurgeRow,
  row: PurgeStoreRow,
  { isAsked = false, mustCompact = false }: PassOptions,
): Promise<Outcome | 'empty'> {
  const unreachable = (detail: string): Outcome => ({ state: 'unreachable', remaining: null, detail });
  const selector = purge.selector === null ? undefined : unseal(context.keyring, purge.selector);
  if (!selector)
    return unreachable('The key that sealed the subject is gone from `pseudonymKeys`. Put it back.');
  const noteFound = (found: number): Promise<void> =>
    write(context.store, async (tx) => {
      const known = (await readPurgeStore(tx, row))?.found ?? 0;
      await updatePurgeStore(tx, row, { found: Math.max(found, known) });
    });
  try {
    const place = placeNamed(context.project, row.name);
    if ('keptForMs' in place) return await expiryOf(context, place, row);
    const request = {
      requestedBy: purge.requested_by,
      purpose: purge.purpose,
      requestedAt: purge.requested_at,
    };
    return await place.clear({ context, selector, ...request, row, isAsked, mustCompact, noteFound });
  } catch (error) {
    return unreachable(safeMessage(error));
  }
}

async function expiryOf(
  context: Purging,
  { keptForMs }: ExpiringStore,
  row: PurgeStoreRow,
): Promise<Outcome> {
  const awaiting = { state: 'awaiting-expiry', remaining: null } as const;
  const rows = await readPurgeStores(context.store, row.purge_id);
  if (rows.some((other) => !isEmptied(other.state) && !isExpiring(context, other)))
    return { ...awaiting, detail: 'Its copies begin to expire once the other stores are empty.' };
  const deleted_at = row.deleted_at ?? Date.now();
  await write(context.store, (tx) => updatePurgeStore(tx, row, { deleted_at }));
  const dueAt = deleted_at + keptForMs;
  const date = new Date(dueAt).toISOString();
  return dueAt > Date.now()
    ? { ...awaiting, dueAt, detail: `Its last copy expires at ${date}.` }
    : { state: 'gone', remaining: null, detail: `Its last copy expired at ${date}. It cannot be read back.` };
}

function isExpiring({ project }: Purging, { name }: PurgeStoreRow): boolean {
  return project.config.connectors[name]?.type === 'backups';
}

async function settle(tx: Writing, key: PurgeStoreRow, outcome: Outcome | 'empty'): Promise<void> {
  const row = await readPurgeStore(tx, key);
  // A slower pass must not undo what a faster one has proven.
  if (!row || isEmptied(row.state)) return;
  const { state, remaining, detail } = outcome === 'empty' ? emptied(row.found) : outcome;
  const acceptance = state === row.state ? {} : { accepted_by: null, acceptance_id: null };
  await updatePurgeStore(tx, row, { state, remaining, detail, ...acceptance });
}

function backOff(ageMs: number): number {
  return Math.min(Math.max(1000, Math.round(ageMs / 4)), MAX_RECHECK_MS);
}
