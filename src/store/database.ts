import { chmodSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { Kysely, SqliteDialect, type Transaction } from 'kysely';
import { migrate } from './migrate.ts';
import type { Tables } from './tables.ts';

export type Store = Kysely<Tables>;
/** Proof that the caller is inside `write`. */
export type Writing = Transaction<Tables>;

const BUSY_TIMEOUT_MS = 10_000;

/** Opens the store in a SQLite file, creating or migrating it as needed. Close it with `destroy`. */
export async function openStore(file: string): Promise<Store> {
  const database = new Sqlite(file, { timeout: BUSY_TIMEOUT_MS });
  chmodSync(file, 0o600);
  database.pragma('journal_mode = WAL');
  // A 2xx promises that the write survives a power cut, and WAL's default does not.
  database.pragma('synchronous = FULL');
  database.pragma('foreign_keys = ON');
  const store = new Kysely<Tables>({ dialect: new SqliteDialect({ database }) });
  try {
    // SQLite's DDL is transactional, so a crash or a second process never sees half a schema.
    database.exec('BEGIN IMMEDIATE');
    await migrate(store);
    database.exec('COMMIT');
  } catch (error) {
    database.close();
    throw error;
  }
  return store;
}

/**
 * Runs `change` as one transaction, with no other `write` in between, in this process or any other.
 * Use only `tx` inside it: SQLite has one connection, so a query on `store` would wait for ever.
 */
export function write<T>(store: Store, change: (tx: Writing) => Promise<T>): Promise<T> {
  return store.transaction().execute(async (tx) => {
    // Writing first takes the lock before anything is read, on any SQL database.
    await tx.updateTable('write_lock').set({ id: 1 }).execute();
    return change(tx);
  });
}
