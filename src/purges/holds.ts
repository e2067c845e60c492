import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { ConflictError, NotFoundError } from '../errors.ts';
import type { Keyring } from '../policy/keyring.ts';
import { audit } from '../store/audit.ts';
import { type Store, write } from '../store/database.ts';
import { queueSignal } from '../store/signals.ts';
import { keepErasable } from '../store/erasables.ts';
import {
  addHold,
  endHold,
  findHold,
  makeHeldPurgesDue,
  readHoldsInForce,
  readHoldsWithReasons,
} from '../store/holds.ts';
import { ALL_TIME, END_OF_TIME, findTraces } from '../store/trace-scope.ts';
import { checkAgent } from './agent.ts';
import type { GovernanceServices } from './context.ts';
import type { StoreOutcome } from './target.ts';
import { scopeOf, seal, type SelectorInput, type Selector, unseal } from './selector.ts';

/** A legal hold that is in force. */
export interface Hold {
  id: string;
  owner: string;
  scope: Selector;
}

export interface HoldView {
  id: string;
  owner: string;
  reason: string;
  /** Null once it is released. */
  scope: Selector | null;
  placedBy: string;
  placedAt: number;
  releasedBy: string | null;
  releasedAt: number | null;
}

/** With no end to its window, a hold also covers what is stored later. */
export async function placeHold(
  context: GovernanceServices,
  actor: string,
  { owner, reason, scope }: { owner: string; reason: string; scope: SelectorInput },
): Promise<string> {
  const { store, keyring } = context;
  await checkAgent(context, scope);
  const id = `hold-${randomBytes(5).toString('hex')}`;
  const sealed = seal(
    keyring,
    { ...scope, since: scope.since ?? 0, until: scope.until ?? END_OF_TIME },
    false,
  );
  await write(store, async (tx) => {
    const reason_id = await keepErasable(tx, reason);
    await addHold(tx, { id, owner, reason_id, scope: sealed, placed_by: actor, placed_at: Date.now() });
    await audit(tx, { actor, action: 'holds.place', object: id });
  });
  return id;
}

/** Releases a hold, and gives the purges that a hold had kept waiting. */
export function releaseHold(store: Store, actor: string, id: string): Promise<string[]> {
  return write(store, async (tx) => {
    const hold = await findHold(tx, id);
    if (!hold) throw new NotFoundError('There is no hold with that id. `firebreak hold list` shows the ids.');
    if (hold.released_by) throw new ConflictError(`${hold.released_by} has already released ${id}.`);
    const now = Date.now();
    await endHold(tx, id, actor, now);
    const outcome = actor === hold.owner ? 'allowed' : 'override';
    await audit(tx, { actor, action: 'holds.release', object: id, outcome });
    const held = await makeHeldPurgesDue(tx, now);
    for (const purgeId of held) await queueSignal(tx, purgeId);
    return held;
  });
}

export async function readHolds(store: Store, keyring: Keyring): Promise<Hold[]> {
  const rows = await readHoldsInForce(store);
  return rows.flatMap(({ id, owner, scope }) =>
    scope ? [{ id, owner, scope: opened(keyring, scope) }] : [],
  );
}

export async function listHolds({ store, keyring }: GovernanceServices): Promise<HoldView[]> {
  const rows = await readHoldsWithReasons(store);
  return rows.map((row) => ({
    id: row.id,
    owner: row.owner,
    reason: z.string().parse(JSON.parse(row.reason)),
    scope: row.scope === null ? null : opened(keyring, row.scope),
    placedBy: row.placed_by,
    placedAt: row.placed_at,
    releasedBy: row.released_by,
    releasedAt: row.released_at,
  }));
}

/** Which of these traces the holds cover, each with one hold that does. */
export async function heldAmong(
  store: Store,
  keyring: Keyring,
  holds: readonly Hold[],
  traceIds: readonly string[],
): Promise<Map<string, Hold>> {
  const held = new Map<string, Hold>();
  for (const hold of holds) {
    const named = hold.scope.traces && new Set(hold.scope.traces);
    const among = named ? traceIds.filter((id) => named.has(id)) : traceIds;
    const scope = { ...scopeOf(keyring, hold.scope), traceIds: among };
    for (const id of named ? among : await findTraces(store, scope)) held.set(id, hold);
  }
  return held;
}

export function heldBy(holds: readonly Hold[], remaining: number): StoreOutcome {
  const names = new Set(holds.map(({ id, owner }) => `${id} (${owner})`));
  return { state: 'held', remaining, detail: `Kept until the release of ${[...names].join(', ')}.` };
}

/** A hold whose key is gone can no longer tell its subject from others, so it keeps everything. */
function opened(keyring: Keyring, scope: string): Selector {
  return unseal(keyring, scope) ?? ALL_TIME;
}
