import { chmodSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { Kysely, SqliteDialect } from 'kysely';
import { errorCode } from '../errors.ts';
import { BUSY_TIMEOUT_MS, explainingFailures, rethrowExplained } from './failures.ts';
import { migrate, type Migrations } from './migrate.ts';

const CACHE_KIB = 4096;

export async function openSqlite<Tables>(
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
    // A server has four connections, and the system caches the file as well.
    database.pragma(`cache_size = -${CACHE_KIB}`);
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

/** Takes the file's write lock for the open transaction, unless another process has it. It never waits. */
export function tryLockSqlite(database: Sqlite.Database, isLastTry: boolean): boolean {
  try {
    database.exec('pragma busy_timeout = 0');
    database.prepare('delete from kysely_migration_lock where false').run();
    return true;
  } catch (error) {
    return errorCode(error)?.startsWith('SQLITE_BUSY') && !isLastTry ? false : rethrowExplained(error);
  } finally {
    database.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}`);
  }
}
