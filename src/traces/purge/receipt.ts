import { ConflictError, NotFoundError } from '../../errors.ts';
import { suggest } from '../../policy/names.ts';
import type { Store, Writing } from '../../store/database.ts';
import { keepErasable } from '../../store/erasables.ts';
import type { PurgeStoreRow, StoreState } from '../../store/governance-tables.ts';
import { listIn, readPurge, readPurgeStores, updatePurgeStore } from '../../store/purges.ts';

export interface StoreReceipt {
  name: string;
  state: StoreState;
  /** Null where nothing could be counted. */
  found: number | null;
  left: number | null;
  detail: string;
  acceptedBy: string | null;
  needsAcceptance: boolean;
}

/** What became of one purge. It never names the subject. */
export interface Receipt {
  id: string;
  incident: string | null;
  step: string | null;
  requestedBy: string;
  requestedAt: number;
  /** Whether every store has had its turn at least once. */
  hasPassed: boolean;
  stores: StoreReceipt[];
  withdrawnCases: string[];
  outOfReach: string[];
}

export function isEmptied(state: StoreState): boolean {
  return state === 'gone' || state === 'nothing-matched';
}

/** Nobody knows yet what these stores hold, so nobody can vouch for them. */
export function isUnsettled(state: StoreState): boolean {
  return state === 'pending' || state === 'unreachable';
}

export async function readReceipt(store: Store, id: string): Promise<Receipt> {
  const purge = await readPurge(store, id);
  return {
    id,
    incident: purge.incident_id,
    step: purge.step_id,
    requestedBy: purge.requested_by,
    requestedAt: purge.requested_at,
    hasPassed: purge.passed_at !== null,
    stores: (await readPurgeStores(store, id)).map(storeReceipt),
    withdrawnCases: listIn(purge.withdrawn_cases),
    outOfReach: listIn(purge.out_of_reach),
  };
}

/** The newest receipts, oldest first. */
export async function listReceipts(store: Store, limit: number, incidentId?: string): Promise<Receipt[]> {
  let query = store.selectFrom('purges').select('id').orderBy('requested_at', 'desc').limit(limit);
  if (incidentId !== undefined) query = query.where('incident_id', '=', incidentId);
  const receipts: Receipt[] = [];
  for (const { id } of await query.execute()) receipts.unshift(await readReceipt(store, id));
  return receipts;
}

/** Records who answers for a store that is short of `gone`. It lasts while the store stays in that state. */
export async function acceptStore(
  tx: Writing,
  id: string,
  name: string,
  { actor, reason }: { actor: string; reason: string },
): Promise<StoreState> {
  const rows = await readPurgeStores(tx, id);
  const row = rows.find((candidate) => candidate.name === name);
  const names = rows.map((known) => known.name);
  if (!row) throw new NotFoundError(`The purge has no such store. ${suggest(name, names)}`);
  if (row.accepted_by) throw new ConflictError(`${row.accepted_by} has already accepted ${name}.`);
  if (!storeReceipt(row).needsAcceptance) {
    const why = row.state === 'gone' ? 'needs no acceptance' : 'cannot be accepted until it settles';
    throw new ConflictError(`${name} is ${row.state}, and ${why}.`);
  }
  await updatePurgeStore(tx, row, { accepted_by: actor, acceptance_id: await keepErasable(tx, reason) });
  return row.state;
}

function storeReceipt({ name, state, found, remaining, detail, accepted_by }: PurgeStoreRow): StoreReceipt {
  // `nothing-matched` is what a wrong selector gives too.
  const needsAcceptance = state !== 'gone' && !isUnsettled(state) && accepted_by === null;
  return { name, state, found, left: remaining, detail, acceptedBy: accepted_by, needsAcceptance };
}
