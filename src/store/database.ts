import type { Kysely, Transaction } from 'kysely';
import { connect, connectionOf, transact } from './connection.ts';
import { MIGRATIONS } from './migrate.ts';
import { advisoryLock } from './postgres.ts';
import type { Tables } from './tables.ts';

const MAX_AGENT_LOCKS = 50;

/** The record: everything but leases and halts, which `leases.ts` keeps apart. */
export type Store = Kysely<Tables>;
/** Proof that the caller is inside `write`. */
export type Writing = Transaction<Tables>;

/** Opens the store in a SQLite file or at a PostgreSQL address, and migrates it. Close it with `destroy`. */
export function openStore(location: string, onDiskFailure?: () => void): Promise<Store> {
  return connect(location, MIGRATIONS, onDiskFailure);
}

export function isSqlite(store: Store): boolean {
  return connectionOf(store).sqlite !== undefined;
}

/**
 * Runs `change` as one transaction, with no other `write` in between, in this process or any other.
 * Use only `tx` inside it: SQLite has one connection, so a query on `store` would wait for ever.
 */
export function write<T>(store: Store, change: (tx: Writing) => Promise<T>): Promise<T> {
  return transact(store, [advisoryLock('record')], change);
}

/** A `write` that only adds these agents' events. On PostgreSQL, other agents' events are added beside it. */
export function writeEvents<T>(
  store: Store,
  agents: readonly string[],
  change: (tx: Writing) => Promise<T>,
): Promise<T> {
  const own = [...new Set(agents)].toSorted().map((agent) => advisoryLock(`events of ${agent}`));
  // A statement can take only so many locks, and a batch of so many agents is a rare import.
  return own.length > MAX_AGENT_LOCKS
    ? write(store, change)
    : transact(store, [advisoryLock('record', 'shared'), ...own], change);
}
