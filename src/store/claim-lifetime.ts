// How claims end and travel: expiry, a purge, a restore. Each works in small commits, since leases share their file.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { type QueryExecutorProvider, sql } from 'kysely';
import { inBatches } from '../batches.ts';
import type { Claim } from '../policy/claim-rule.ts';
import { markOf } from '../policy/keyring.ts';
import { writeClaims } from './claims.ts';
import { isSqlite, type Store, write } from './database.ts';
import type { LeaseStore } from './leases.ts';
import { insertMissing, pagesOf, type Table } from './table-copy.ts';
import type { TraceScope } from './trace-scope.ts';

export const CLAIMS: Table = { name: 'claims', key: ['id', 'agent'] };

const ROWS_PER_COMMIT = 100;
/** Longer than the longest pause between a waiting writer's tries, so that it finds the lock free. */
const PAUSE_MS = 20;

export async function deleteExpiredClaims(leases: LeaseStore, now = Date.now()): Promise<void> {
  for (; ; await sleep(PAUSE_MS)) {
    const { rows } = await sql<Pick<Claim, 'id' | 'agent'>>`
      select id, agent from claims where expires_at <= ${now} limit ${ROWS_PER_COMMIT}`.execute(leases);
    if (rows.length === 0) return;
    const ids = rows.map(({ id }) => id);
    await writeClaims(
      leases,
      rows.map(({ agent }) => agent),
      (tx) => tx.deleteFrom('claims').where('id', 'in', ids).where('expires_at', '<=', now).execute(),
    );
  }
}

/**
 * The claims that hold a mark of these subjects. With no subject there are none: a purge of traces or of a window
 * leaves claims to go on stopping repeats, since they hold nothing of what a trace did.
 * @param db The leases, or a backup.
 */
export async function claimsOfSubjects(
  db: QueryExecutorProvider,
  { subjects, agent, since, until }: TraceScope,
): Promise<Claim[]> {
  if (!subjects) return [];
  const marks = subjects.pseudonyms.map(markOf);
  const isCovered = (claim: Claim): boolean =>
    (agent ?? claim.agent) === claim.agent &&
    claim.claimed_at >= since &&
    claim.claimed_at <= until &&
    marks.some((mark) => claim.subjects?.includes(mark));
  const covered: Claim[] = [];
  for await (const page of pagesOf<Claim>(db, CLAIMS)) {
    covered.push(...page.filter(isCovered));
    await nextTurn();
  }
  return covered;
}

/** Leaves of each claim only that some write was made, so that its limit stays exact and no backup brings it back. */
export async function eraseClaimsIn(tx: QueryExecutorProvider, claims: readonly Claim[]): Promise<void> {
  for (const batch of inBatches(claims)) {
    await sql`
      update claims set identity = null, honoured_key = null, trace = null, subjects = null, would_refuse = null,
        refused_try = null
      where id in (${sql.join(batch.map(({ id }) => id))})`.execute(tx);
  }
}

export async function eraseClaims(leases: LeaseStore, claims: readonly Claim[]): Promise<void> {
  for (const batch of inBatches(claims, ROWS_PER_COMMIT)) {
    await writeClaims(
      leases,
      batch.map(({ agent }) => agent),
      (tx) => eraseClaimsIn(tx, batch),
    );
    await sleep(PAUSE_MS);
  }
}

/**
 * Drops from a backup's working copy the claims that are over.
 * @param hasOutlived The store is the backup's own, later on. It may have settled and deleted one that is listed there.
 */
export async function dropEndedClaims(backup: QueryExecutorProvider, hasOutlived: boolean): Promise<void> {
  await sql`delete from claims where ${sql.ref(hasOutlived ? 'needed_until' : 'expires_at')} <= ${Date.now()}`.execute(
    backup,
  );
}

/** Moves to the leases' file the claims that a restore has put in the record's. Counts the new ones. */
export async function moveClaimsOut(store: Store, leases: LeaseStore): Promise<{ claims?: number }> {
  if (!isSqlite(store)) return {};
  let added: number | undefined;
  for await (const page of pagesOf(store, CLAIMS)) {
    for (const batch of inBatches(page, ROWS_PER_COMMIT)) {
      added = (added ?? 0) + (await writeClaims(leases, [], (tx) => insertMissing(tx, CLAIMS.name, batch)));
      await sleep(PAUSE_MS);
    }
  }
  if (added === undefined) return {};
  await write(store, (tx) => sql`delete from claims`.execute(tx));
  return { claims: added };
}
