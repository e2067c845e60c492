import type { Survey } from '../plugin/kinds.ts';
import { ConflictError, NotFoundError } from '../errors.ts';
import { suggest } from '../names.ts';
import type { Store, Writing } from '../store/database.ts';
import { keepErasable } from '../store/erasables.ts';
import type { PurgeRow, PurgeStoreRow, StoreState } from '../store/governance-tables.ts';
import { listIn, readPurge, readPurges, readPurgeStores, updatePurgeStore } from '../store/purges.ts';
import { unsearchedIn } from './names.ts';
import { isUnsettled } from './states.ts';

export interface StoreReceipt {
  name: string;
  state: StoreState;
  /** Null where nothing could be counted. */
  found: number | null;
  left: number | null;
  /** The matches outside the time range, and those of them that turned up after it and need a person. */
  outside: number | null;
  later: number;
  /** What was seen, followed by what was not. */
  detail: string;
  uncovered: string[];
  /** The first of the files, keys and objects that were not searched. */
  unsearched: Survey['unsearched'];
  readAt: number | null;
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
  /** The time range that it speaks of, which ends no later than its reading. Null for named traces. */
  window: { since: number; until: number } | null;
  /** Whether every store has had its turn at least once. */
  hasPassed: boolean;
  /** The oldest reading among its stores. */
  readAt: number | null;
  /** Whether it still has its selector, with which the stores can be read again. */
  canReadAgain: boolean;
  /** Its step was planned anew, so it deletes no more, blocks nothing and proves nothing of the incident. */
  isSuperseded: boolean;
  stores: StoreReceipt[];
  withdrawnCases: string[];
  outOfReach: string[];
}

export async function readReceipt(store: Store, id: string): Promise<Receipt> {
  return receiptOf(store, await readPurge(store, id));
}

/** The newest receipts, oldest first. */
export async function listReceipts(store: Store, limit: number, incidentId?: string): Promise<Receipt[]> {
  const receipts: Receipt[] = [];
  for (const purge of await readPurges(store, limit, incidentId))
    receipts.push(await receiptOf(store, purge));
  return receipts;
}

/** Records who answers for a store that is short of `gone`. It lasts until what was accepted changes. */
export async function acceptStore(
  tx: Writing,
  id: string,
  name: string,
  { actor, reason }: { actor: string; reason: string },
): Promise<StoreState> {
  const { stores, isSuperseded } = await readReceipt(tx, id);
  const line = stores.find((candidate) => candidate.name === name);
  const names = stores.map((known) => known.name);
  if (!line) throw new NotFoundError(`The purge has no such store. ${suggest(name, names)}`);
  if (isSuperseded)
    throw new ConflictError(`${id} was superseded. \`firebreak purge list\` shows its successor.`);
  if (line.acceptedBy) throw new ConflictError(`${line.acceptedBy} has already accepted ${name}.`);
  if (!line.needsAcceptance) {
    const why = line.state === 'gone' ? 'needs no acceptance' : 'cannot be accepted until it settles';
    throw new ConflictError(`${name} is ${line.state}, and ${why}.`);
  }
  const acceptance = { accepted_by: actor, acceptance_id: await keepErasable(tx, reason) };
  await updatePurgeStore(tx, { purge_id: id, name }, acceptance);
  return line.state;
}

async function receiptOf(store: Store, purge: PurgeRow): Promise<Receipt> {
  const { id, since, until } = purge;
  const isSuperseded = purge.superseded_at !== null;
  const stores = (await readPurgeStores(store, id)).map((row) => storeReceipt(row, isSuperseded));
  const readings = stores.flatMap(({ readAt }) => readAt ?? []);
  const readAt = readings.length > 0 ? Math.min(...readings) : purge.passed_at;
  return {
    id,
    incident: purge.incident_id,
    step: purge.step_id,
    requestedBy: purge.requested_by,
    requestedAt: purge.requested_at,
    window:
      since === null || until === null
        ? null
        : { since, until: Math.max(since, Math.min(until, readAt ?? until)) },
    hasPassed: purge.passed_at !== null,
    readAt,
    canReadAgain: purge.selector !== null,
    isSuperseded,
    stores,
    withdrawnCases: listIn(purge.withdrawn_cases),
    outOfReach: listIn(purge.out_of_reach),
  };
}

function storeReceipt(row: PurgeStoreRow, isSuperseded: boolean): StoreReceipt {
  const { name, state, found, outside, detail } = row;
  return {
    name,
    state,
    found,
    left: row.remaining,
    outside,
    later: row.later ?? 0,
    detail,
    uncovered: listIn(row.uncovered),
    unsearched: unsearchedIn(row.unsearched),
    readAt: row.read_at,
    acceptedBy: row.accepted_by,
    // `nothing-matched` is what a wrong selector gives too.
    needsAcceptance: state !== 'gone' && !isUnsettled(state) && row.accepted_by === null && !isSuperseded,
  };
}
