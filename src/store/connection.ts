// Opening a database of either kind, and taking its locks. What is in it is for `database.ts` and `leases.ts`.
import { setTimeout as sleep } from 'node:timers/promises';
import type Sqlite from 'better-sqlite3';
import { type Compilable, CompiledQuery, type Kysely, type Transaction } from 'kysely';
import { backOffMs } from '../back-off.ts';
import { BUSY_TIMEOUT_MS, DiskError, rethrowExplained } from './failures.ts';
import type { Migrations } from './migrate.ts';
import { type AdvisoryLock, lockPostgres, openPostgres, POSTGRES_URL, type RunPrepared } from './postgres.ts';
import { openSqlite, tryLockSqlite } from './sqlite.ts';

const MAX_PAUSE_MS = 16;
/** Less than a guard waits for an answer, and than what is left of a lease when it is renewed. */
const SHORT_IDLE_MS = 2000;
const MAX_KEPT_STATEMENTS = 200;

export interface Connection {
  /** Absent on PostgreSQL. */
  sqlite?: Sqlite.Database;
  /** Absent on SQLite. */
  runPrepared?: RunPrepared;
  /** On PostgreSQL, for how long a transaction may say nothing before it is ended. */
  idleLimitMs?: number;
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
  if (POSTGRES_URL.test(location)) {
    const [db, runPrepared] = await openPostgres<Tables>(location, migrations);
    connections.set(db, { runPrepared, onDiskFailure });
    return db;
  }
  const [db, sqlite] = await openSqlite<Tables>(location, migrations).catch(rethrowExplained);
  connections.set(db, { sqlite, onDiskFailure });
  return db;
}

/** Leaves the copying of SQLite's log into its file to other connections, since that can take seconds. */
export function neverCheckpoint<Tables>(db: Kysely<Tables>): void {
  connectionOf(db).sqlite?.pragma('wal_autocheckpoint = 0');
}

/** For a thread that is never busy for long. If its process freezes, the other servers soon have its locks back. */
export function neverIdle<Tables>(db: Kysely<Tables>): void {
  connectionOf(db).idleLimitMs = SHORT_IDLE_MS;
}

/** For a connection that runs a few short statements again and again, which SQLite takes longer to compile than to run. */
export function keepStatements<Tables>(db: Kysely<Tables>): void {
  const { sqlite } = connectionOf(db);
  if (!sqlite) return;
  const prepare = sqlite.prepare.bind(sqlite);
  const kept = new Map<string, Sqlite.Statement>();
  const prepareOnce = (text: string): Sqlite.Statement => {
    if (kept.size >= MAX_KEPT_STATEMENTS) kept.clear();
    const statement = kept.get(text) ?? prepare(text);
    kept.set(text, statement);
    return statement;
  };
  Object.assign(sqlite, { prepare: prepareOnce });
}

/**
 * Runs `change` as one transaction that takes its locks before it reads anything. SQLite has one lock for a file.
 * Waiting for it never holds up the thread.
 * @param locks What to lock on PostgreSQL, in order.
 */
export async function transact<Tables, T>(
  db: Kysely<Tables>,
  locks: readonly AdvisoryLock[],
  change: (tx: Transaction<Tables>) => Promise<T>,
): Promise<T> {
  const connection = connectionOf(db);
  for (let tries = 1, waitedMs = 0; ; tries++) {
    await connection.rewrite?.ended;
    // Under a stricter default, PostgreSQL would read the tables as they were before the locks were granted.
    const begun = connection.sqlite ? db.transaction() : db.transaction().setIsolationLevel('read committed');
    const done = await begun
      .execute(async (tx) => {
        connections.set(tx, connection);
        if (!connection.sqlite) await lockPostgres(tx, locks, connection.idleLimitMs);
        else if (!tryLockSqlite(connection.sqlite, waitedMs >= BUSY_TIMEOUT_MS)) return undefined;
        return { result: await change(tx) };
      })
      .catch((error: unknown) => rethrowNoted(db, error));
    if (done) return done.result;
    const pauseMs = backOffMs(tries, 1, MAX_PAUSE_MS);
    await sleep(pauseMs);
    waitedMs += pauseMs;
  }
}

/** For a write that has failed: tells the health check if it was the disk. */
export function rethrowNoted<Tables>(db: Kysely<Tables>, error: unknown): never {
  if (error instanceof DiskError) connectionOf(db).onDiskFailure?.();
  throw error;
}

/**
 * Runs SQL in which each `?` is a parameter, and gives its rows. It is for the few statements that a healthy agent's
 * write waits for, which the query builder takes longer to write out than the database does to run.
 */
export async function runPlain<Row>(
  db: Pick<Kysely<unknown>, 'executeQuery'>,
  text: string,
  parameters: unknown[],
): Promise<Row[]> {
  let place = 0;
  const spelled = connections.get(db)?.sqlite ? text : text.replaceAll('?', () => `$${++place}`);
  return (await db.executeQuery<Row>(CompiledQuery.raw(spelled, parameters))).rows;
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
