import type { Keyring } from '../policy/keyring.ts';
import type { Purpose } from '../roles.ts';
import { audit } from '../store/audit.ts';
import type { Writing } from '../store/database.ts';
import {
  addPurge,
  queueTurn,
  readPurge,
  readPurges,
  readPurgeStores,
  supersede,
  updatePurge,
} from '../store/purges.ts';
import { queueSignal } from '../store/signals.ts';
import type { GovernanceServices } from './context.ts';
import { PASS_LEASE_MS } from './pass-lock.ts';
import type { PlannedStore, PurgePlan } from './plan.ts';
import { namesAllOf, seal, type Selector, unseal } from './selector.ts';

/** More than a runbook has steps, and than a step has plans. */
export const MAX_RECEIPTS = 1000;

export interface PurgeOrder {
  id: string;
  actor: string;
  /** Default: `incident`. */
  purpose?: Purpose | undefined;
  incident?: { id: string; step: string };
}

/** The part of a plan that a purge is run from. It names no file or key. */
export type PurgeOutline = Pick<PurgePlan, 'selector' | 'skipped' | 'outOfReach'> & {
  stores: Pick<PlannedStore, 'name' | 'found'>[];
};

/** Stores a purge, so that it is finished even if this process dies. */
export async function recordPurge(
  tx: Writing,
  { keyring }: GovernanceServices,
  { id, actor, purpose = 'incident', incident }: PurgeOrder,
  { selector, stores, skipped, outOfReach }: PurgeOutline,
): Promise<void> {
  const now = Date.now();
  const deleted = incident && (await takeOver(tx, keyring, incident, selector));
  const lines = [...stores, ...skipped.map((name) => ({ name, found: null }))].map(({ name, found }) => {
    const earlier = deleted?.get(name);
    return {
      name,
      found: earlier ? earlier + (found ?? 0) : found,
      remaining: earlier ? (found ?? 0) : found,
    };
  });
  await addPurge(
    tx,
    {
      id,
      incident_id: incident?.id ?? null,
      step_id: incident?.step ?? null,
      requested_by: actor,
      purpose,
      requested_at: now,
      selector: seal(keyring, selector),
      since: selector.traces ? null : selector.since,
      until: selector.traces ? null : selector.until,
      out_of_reach: JSON.stringify(outOfReach),
      due_at: now + PASS_LEASE_MS,
    },
    lines,
  );
  await queueSignal(tx, id);
  await audit(tx, { actor, action: 'purges.start', object: id, purpose });
}

/** Readies a step's purge to be read again. One that was stored with no selector or no line for a store gets them. */
export async function takeUp(
  tx: Writing,
  { keyring }: GovernanceServices,
  id: string,
  { selector, skipped }: PurgeOutline,
): Promise<void> {
  const purge = await readPurge(tx, id);
  if (purge.superseded_at !== null) return;
  if (purge.selector === null) await updatePurge(tx, id, { selector: seal(keyring, selector) });
  const listed = (await readPurgeStores(tx, id)).map(({ name }) => name);
  for (const name of skipped.filter((one) => !listed.includes(one)))
    await queueTurn(tx, { purge_id: id, name }, 'Its turn has not come.');
}

/**
 * Ends a step's earlier purge. If that was for the very same subjects, it gives what that one deleted from each
 * store: they are known not to be mistyped, so finding no more of them is `gone` and not `nothing-matched`.
 */
async function takeOver(
  tx: Writing,
  keyring: Keyring,
  incident: { id: string; step: string },
  selector: Selector,
): Promise<Map<string, number>> {
  const deleted = new Map<string, number>();
  for (const purge of await readPurges(tx, MAX_RECEIPTS, incident.id)) {
    if (purge.step_id !== incident.step || purge.superseded_at !== null) continue;
    const earlier = purge.selector === null ? undefined : unseal(keyring, purge.selector);
    const isSame = earlier && namesAllOf(earlier, selector) && namesAllOf(selector, earlier);
    for (const { name, found, remaining } of isSame ? await readPurgeStores(tx, purge.id) : [])
      if (found !== null && remaining !== null) deleted.set(name, found - remaining);
    await supersede(tx, purge.id);
  }
  return deleted;
}
