// Opening a database, and taking its locks. What is in it is for `database.ts` and `leases.ts`.
import { chmodSync } from 'node:fs';
import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import Sqlite from 'better-sqlite3';
import {
  type Compilable,
  Kysely,
  PostgresDialect,
  type RawBuilder,
  sql,
  SqliteDialect,
  type Transaction,
} from 'kysely';
import { errorCode } from '../errors.ts';
import { DiskError, explainingFailures, rethrowExplained } from './failures.ts';
import { migrate, type Migrations } from './migrate.ts';

export const POSTGRES_URL = /^postgres(ql)?:\/\//;

const BUSY_TIMEOUT_MS = 10_000;
const MAX_PAUSE_MS = 16;
const CONNECT_WITHIN_MS = 10_000;
const SILENCE_LIMIT_MS = 30_000;

export interface Connection {
  /** Absent on PostgreSQL. */
  sqlite?: Sqlite.Database;
  /** Set while this process rewrites the file. A write waits for that, however long it takes. */
  rewrite?: { ended: Promise<unknown>; interrupt(): void } | undefined;
  onDiskFailure?: (() => void) | undefined;
}

/** What lies under each database, and under each of its transactions. */
const connections = new WeakMap<object, Connection>();

export function connectionOf<Tables>(db: Kysely<Tables>): Connection {
  return connections.get(db) ?? {};
}

/** Opens a SQLite file or a PostgreSQL address, and migrates it. Close it with `destroy`. */
export async function connect<Tables>(
  location: string,
  migrations: Migrations,
  onDiskFailure?: () => void,
): Promise<Kysely<Tables>> {
  const [db, sqlite] = POSTGRES_URL.test(location)
    ? await openPostgres<Tables>(location, migrations)
    : await openSqlite<Tables>(location, migrations).catch(rethrowExplained);
  connections.set(db, { sqlite, onDiskFailure });
  return db;
}

async function openSqlite<Tables>(
  file: string,
  migrations: Migrations,
): Promise<[Kysely<Tables>, Sqlite.Database]> {
  const database = new Sqlite(file, { timeout: BUSY_TIMEOUT_MS });
  const db = new Kysely<Tables>({ dialect: explainingFailures(new SqliteDialect({ database })) });
  try {
    chmodSync(file, 0o600);
    database.pragma('journal_mode = WAL');
    // A 2xx promises that the write survives a power cut, and WAL's default does not.
    database.pragma('synchronous = FULL');
    database.pragma('foreign_keys = ON');
    // Asked first, so that opening a file never waits for whoever is writing to it.
    if (!isMigrated(database, migrations)) {
      // SQLite's DDL is transactional, so a crash or a second process never sees half a schema.
      database.exec('BEGIN IMMEDIATE');
      await migrate(db, migrations);
      database.exec('COMMIT');
    }
  } catch (error) {
    database.close();
    throw error;
  }
  return [db, database];
}

function isMigrated(database: Sqlite.Database, migrations: Migrations): boolean {
  const names = (query: string): unknown[] => database.prepare(query).pluck().all();
  return (
    names("select name from sqlite_schema where name = 'kysely_migration'").length > 0 &&
    names('select name from kysely_migration order by name').join() === Object.keys(migrations).join()
  );
}

async function openPostgres<Tables>(
  connectionString: string,
  migrations: Migrations,
): Promise<[Kysely<Tables>, undefined]> {
  const { Pool, TypeOverrides, types } = await import('pg');
  const parsers = new TypeOverrides();
  // Every bigint here is a time or a count, well within what a number holds.
  parsers.setTypeParser(types.builtins.INT8, Number);
  const pool = new Pool({
    connectionString,
    types: parsers,
    application_name: 'firebreak',
    connectionTimeoutMillis: CONNECT_WITHIN_MS,
    stream() {
      const socket = new Socket();
      return socket.setTimeout(SILENCE_LIMIT_MS, () => socket.destroy());
    },
  });
  // A lost connection fails its query, or is replaced if it was idle. Unheard, it would end the process.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const db = new Kysely<Tables>({ dialect: explainingFailures(new PostgresDialect({ pool })) });
  try {
    await migrate(db, migrations);
  } catch (error) {
    await db.destroy();
    throw error;
  }
  return [db, undefined];
}

/** Leaves the copying of SQLite's log into its file to other connections, since that can take seconds. */
export function neverCheckpoint<Tables>(db: Kysely<Tables>): void {
  connectionOf(db).sqlite?.pragma('wal_autocheckpoint = 0');
}

/** One of PostgreSQL's advisory locks, which is held until the transaction ends. */
export function advisoryLock(name: string, mode: 'exclusive' | 'shared' = 'exclusive'): RawBuilder<unknown> {
  const take = mode === 'shared' ? sql`pg_advisory_xact_lock_shared` : sql`pg_advisory_xact_lock`;
  return sql`${take}(hashtextextended(${`firebreak ${name}`}, 0))`;
}

/**
 * Runs `change` as one transaction that takes its locks before it reads anything. SQLite has one lock for a file.
 * Waiting for it never holds up the thread.
 * @param locks What to lock on PostgreSQL, in order.
 */
export async function transact<Tables, T>(
  db: Kysely<Tables>,
  locks: readonly RawBuilder<unknown>[],
  change: (tx: Transaction<Tables>) => Promise<T>,
): Promise<T> {
  const connection = connectionOf(db);
  for (let pauseMs = 1, waitedMs = 0; ; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
    await connection.rewrite?.ended;
    const done = await db
      .transaction()
      .execute(async (tx) => {
        connections.set(tx, connection);
        if (!connection.sqlite) await lockPostgres(tx, locks);
        else if (!tryLockSqlite(connection.sqlite, waitedMs >= BUSY_TIMEOUT_MS)) return undefined;
        return { result: await change(tx) };
      })
      .catch((error: unknown) => {
        if (error instanceof DiskError) connection.onDiskFailure?.();
        throw error;
      });
    if (done) return done.result;
    await sleep(pauseMs);
    waitedMs += pauseMs;
  }
}

function tryLockSqlite(database: Sqlite.Database, isLastTry: boolean): boolean {
  try {
    database.exec('pragma busy_timeout = 0; delete from kysely_migration_lock where false');
    return true;
  } catch (error) {
    return errorCode(error)?.startsWith('SQLITE_BUSY') && !isLastTry ? false : rethrowExplained(error);
  } finally {
    database.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}`);
  }
}

/**
 * A server that freezes inside a transaction loses its locks before the others give up waiting for them.
 * The limits are set here and not for the session, since PgBouncer lends a session for one transaction.
 */
async function lockPostgres<Tables>(
  tx: Transaction<Tables>,
  locks: readonly RawBuilder<unknown>[],
): Promise<void> {
  const limits = [
    sql`set_config('idle_in_transaction_session_timeout', ${String(BUSY_TIMEOUT_MS)}, true)`,
    sql`set_config('lock_timeout', ${String(2 * BUSY_TIMEOUT_MS)}, true)`,
  ];
  await sql`select ${sql.join([...limits, ...locks])}`.execute(tx);
}

/**
 * Runs an insert whose only parameters are its rows' values. SQLite gets one prepared statement and a row at a
 * time, since a statement of many rows must be compiled anew and keeps a journal of its own.
 */
export async function insertRows<Tables, Row extends object>(
  tx: Transaction<Tables>,
  rows: readonly Row[],
  insertOf: (rows: readonly Row[]) => Compilable,
): Promise<void> {
  const { sqlite } = connectionOf(tx);
  if (!sqlite) {
    await tx.executeQuery(insertOf(rows));
    return;
  }
  try {
    const statement = sqlite.prepare(insertOf(rows.slice(0, 1)).compile().sql);
    for (const row of rows) statement.run(Object.values(row));
  } catch (error) {
    rethrowExplained(error);
  }
}
