import { chmodSync } from 'node:fs';
import { Socket } from 'node:net';
import Sqlite from 'better-sqlite3';
import { type Compilable, Kysely, PostgresDialect, SqliteDialect, type Transaction } from 'kysely';
import { explainingFailures, rethrowExplained } from './failures.ts';
import { migrate } from './migrate.ts';
import type { Tables } from './tables.ts';

export type Store = Kysely<Tables>;
/** Proof that the caller is inside `write`. */
export type Writing = Transaction<Tables>;

export const POSTGRES_URL = /^postgres(ql)?:\/\//;

const BUSY_TIMEOUT_MS = 10_000;
const CONNECT_WITHIN_MS = 10_000;
const SILENCE_LIMIT_MS = 30_000;

/** The connection under each SQLite store, and under each of its transactions. */
const sqliteStores = new WeakMap<Store, Sqlite.Database>();

/** Opens the store in a SQLite file or at a PostgreSQL address, and migrates it. Close it with `destroy`. */
export function openStore(location: string): Promise<Store> {
  return POSTGRES_URL.test(location) ? openPostgres(location) : openSqlite(location).catch(rethrowExplained);
}

export function isSqlite(store: Store): boolean {
  return sqliteStores.has(store);
}

async function openSqlite(file: string): Promise<Store> {
  const database = new Sqlite(file, { timeout: BUSY_TIMEOUT_MS });
  const store = new Kysely<Tables>({ dialect: explainingFailures(new SqliteDialect({ database })) });
  try {
    chmodSync(file, 0o600);
    database.pragma('journal_mode = WAL');
    // A 2xx promises that the write survives a power cut, and WAL's default does not.
    database.pragma('synchronous = FULL');
    database.pragma('foreign_keys = ON');
    // SQLite's DDL is transactional, so a crash or a second process never sees half a schema.
    database.exec('BEGIN IMMEDIATE');
    await migrate(store);
    database.exec('COMMIT');
  } catch (error) {
    database.close();
    throw error;
  }
  sqliteStores.set(store, database);
  return store;
}

async function openPostgres(connectionString: string): Promise<Store> {
  const { Pool, TypeOverrides, types } = await import('pg');
  const parsers = new TypeOverrides();
  // Every bigint here is a time or a count, well within what a number holds.
  parsers.setTypeParser(types.builtins.INT8, Number);
  const pool = new Pool({
    connectionString,
    types: parsers,
    application_name: 'firebreak',
    connectionTimeoutMillis: CONNECT_WITHIN_MS,
    // A server that freezes inside `write` loses the lock before the others give up waiting for it.
    idle_in_transaction_session_timeout: BUSY_TIMEOUT_MS,
    lock_timeout: 2 * BUSY_TIMEOUT_MS,
    stream() {
      const socket = new Socket();
      return socket.setTimeout(SILENCE_LIMIT_MS, () => socket.destroy());
    },
  });
  // A lost connection fails its query, or is replaced if it was idle. Unheard, it would end the process.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const store = new Kysely<Tables>({ dialect: explainingFailures(new PostgresDialect({ pool })) });
  try {
    await migrate(store);
  } catch (error) {
    await store.destroy();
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
    const database = sqliteStores.get(store);
    if (database) sqliteStores.set(tx, database);
    return change(tx);
  });
}

/**
 * Runs an insert whose only parameters are its rows' values. SQLite gets one prepared statement and a row at a
 * time, since a statement of many rows must be compiled anew and keeps a journal of its own.
 */
export async function insertRows<Row extends object>(
  tx: Writing,
  rows: readonly Row[],
  insertOf: (rows: readonly Row[]) => Compilable,
): Promise<void> {
  const database = sqliteStores.get(tx);
  if (!database) {
    await tx.executeQuery(insertOf(rows));
    return;
  }
  try {
    const statement = database.prepare(insertOf(rows.slice(0, 1)).compile().sql);
    for (const row of rows) statement.run(Object.values(row));
  } catch (error) {
    rethrowExplained(error);
  }
}
