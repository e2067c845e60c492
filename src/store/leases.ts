import { dirname, join } from 'node:path';
import { type Kysely, type QueryExecutorProvider, sql, type Transaction } from 'kysely';
import { connect, transact } from './connection.ts';
import { isSqlite, type Store, write } from './database.ts';
import type { AgentRow, HaltTables } from './halt-tables.ts';
import { LEASE_MIGRATIONS, MIGRATIONS } from './migrate.ts';
import { advisoryLock, POSTGRES_URL } from './postgres.ts';
import { insertMissing, pagesOf, type Table } from './table-copy.ts';

/**
 * Leases, halts and claims. They share no lock and no connection with the record, so no import, purge or backup can make a
 * lease lapse. On SQLite they have a file of their own, and on PostgreSQL a pool.
 */
export type LeaseStore = Kysely<HaltTables>;
/** Proof that the caller is inside `writeLeases`. */
export type LeaseWriting = Transaction<HaltTables>;

/** Each comes after those that it refers to. */
export const LEASE_TABLES: Table[] = [
  { name: 'agents', key: ['name'] },
  { name: 'halts', key: ['agent', 'holder', 'kind'] },
  { name: 'replicas', key: ['agent', 'name'] },
];

/** Opens the leases that belong to the store at this location. Close them with `destroy`. */
export async function openLeases(
  location: string,
  store: Store,
  onDiskFailure?: () => void,
): Promise<LeaseStore> {
  if (POSTGRES_URL.test(location)) return connect(location, MIGRATIONS, onDiskFailure);
  const leases = await connect<HaltTables>(
    join(dirname(location), 'leases.db'),
    LEASE_MIGRATIONS,
    onDiskFailure,
  );
  await moveLeasesOut(store, leases);
  return leases;
}

/** Runs `change` as one transaction, with no other change to these agents' leases or halts in between. */
export function writeLeases<T>(
  leases: LeaseStore,
  agents: readonly string[],
  change: (tx: LeaseWriting) => Promise<T>,
): Promise<T> {
  const locks = [...new Set(agents)].toSorted().map((agent) => advisoryLock(`leases of ${agent}`));
  return transact(leases, locks, change);
}

/** Moves to their own file the leases and halts that an upgrade or a restore has left in the record's. Counts the new rows. */
export async function moveLeasesOut(store: Store, leases: LeaseStore): Promise<Record<string, number>> {
  const added: Record<string, number> = {};
  if (!isSqlite(store) || (await agentsIn(store)).length === 0) return added;
  await write(store, async (from) => {
    // This commits first, so a crash leaves two copies and never none.
    await writeLeases(leases, [], async (to) => {
      for (const table of LEASE_TABLES)
        for await (const page of pagesOf(from, table))
          added[table.name] = (added[table.name] ?? 0) + (await insertMissing(to, table.name, page));
      await raiseCounters(to, await agentsIn(from));
    });
    for (const { name } of LEASE_TABLES.toReversed()) await sql`delete from ${sql.table(name)}`.execute(from);
  });
  return added;
}

/** The agents of any database that has the tables of leases, such as a backup. */
export async function agentsIn(db: QueryExecutorProvider): Promise<AgentRow[]> {
  return (await sql<AgentRow>`select * from agents`.execute(db)).rows;
}

/** A halt is acknowledged only by a replica whose agent's epoch has reached the halt's. Beats must not repeat either. */
export async function raiseCounters(tx: QueryExecutorProvider, agents: readonly AgentRow[]): Promise<void> {
  for (const { name, epoch, beat } of agents) {
    await sql`update agents set epoch = ${epoch} where name = ${name} and epoch < ${epoch}`.execute(tx);
    await sql`update agents set beat = ${beat} where name = ${name} and beat < ${beat}`.execute(tx);
  }
}
