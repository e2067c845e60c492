import { randomBytes } from 'node:crypto';
import { closeSync, existsSync, linkSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname } from 'node:path';
import Sqlite from 'better-sqlite3';
import { type QueryExecutorProvider, sql } from 'kysely';
import { shownPath } from '../config/files.ts';
import { OWN_BACKUPS, OWN_STORE } from '../config/governance.ts';
import { errorCode, InputError, NoAnswerError } from '../errors.ts';
import type { Keyring } from '../policy/keyring.ts';
import { emptyOutbox } from './audit-outbox.ts';
import { audit } from './audit.ts';
import { CLAIMS } from './claim-lifetime.ts';
import { isSqlite, openStore, type Store, write, type Writing } from './database.ts';
import { keepFlushing } from './flush.ts';
import type { BackupRow } from './governance-tables.ts';
import { LEASE_TABLES, type LeaseStore } from './leases.ts';
import { queueTurn, updatePurge } from './purges.ts';
import { queueSignal } from './signals.ts';
import { insertMissing, pagesOf, tablesOf } from './table-copy.ts';

/** What a backup is taken of, and restored to. */
export interface BackupSource {
  store: Store;
  leases: LeaseStore;
  keyring: Keyring;
}

export const BACKUP_VERSION = 1;
/** Its pseudonym says which key a backup's pseudonyms were made with, and gives nothing of the key away. */
export const KEY_PROBE = 'backup';

/** What only a running server has any use for. */
export const NOT_BACKED_UP = new Set(['signals', 'sessions', 'audit_outbox', 'trips', 'usage_bounds']);

/**
 * Copies one moment of the store, on either database, to a new SQLite file. Rows are copied and pages are not,
 * so the file holds nothing that had been deleted. Gives the number of rows in each table.
 */
export async function backUp(
  source: BackupSource,
  actor: string,
  path: string,
): Promise<Record<string, number>> {
  const { store } = source;
  await emptyOutbox(source);
  const id = `bak-${randomBytes(5).toString('hex')}`;
  const draft = draftOf({ id, path });
  try {
    creating(path, () => {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      closeSync(openSync(draft, 'wx', 0o600));
    });
    // On record first, so that no file ever exists that a purge does not know of.
    await write(store, async (tx) => {
      await tx.insertInto('backups').values({ id, host: hostname(), path, taken_at: Date.now() }).execute();
      await queueForUnfinishedPurges(tx);
      await audit(tx, { actor, action: 'store.backup', object: id });
    });
    const rows = await copy(source, draft);
    creating(path, () => linkSync(draft, path));
    return rows;
  } catch (error) {
    // The path may be someone else's file, which a purge must never open.
    await write(store, (tx) => tx.deleteFrom('backups').where('id', '=', id).execute()).catch(() => {});
    throw error;
  } finally {
    removeDatabase(draft);
  }
}

/** Where a backup is until it is whole. */
export function draftOf({ id, path }: Pick<BackupRow, 'id' | 'path'>): string {
  return `${path}.${id}`;
}

export function readBackups(store: Store): Promise<BackupRow[]> {
  return store.selectFrom('backups').selectAll().orderBy('taken_at').execute();
}

/** Whether a path still holds a backup. Another program's file there must never be opened as a store. */
export function isBackup(path: string): boolean {
  if (!existsSync(path)) return false;
  const database = new Sqlite(path, { fileMustExist: true });
  try {
    return database.prepare("select 1 from sqlite_schema where name = 'backup_info'").get() !== undefined;
  } catch (error) {
    if (errorCode(error) === 'SQLITE_NOTADB') return false;
    throw new NoAnswerError(`${path} cannot be read (${errorCode(error)}). Mend it or delete it.`);
  } finally {
    database.close();
  }
}

/** Stops purges from asking after the backups whose files are not here. Gives their paths. */
export function forgetMissing(store: Store, actor: string): Promise<string[]> {
  return write(store, async (tx) => {
    const missing = (await readBackups(tx)).filter(
      (one) => !existsSync(one.path) && !existsSync(draftOf(one)),
    );
    for (const { id } of missing) {
      await tx.deleteFrom('backups').where('id', '=', id).execute();
      await audit(tx, { actor, action: 'store.forget-backup', object: id });
    }
    return missing.map(({ path }) => path);
  });
}

/** A backup copies whatever a purge has yet to delete, so that purge must come back for it. */
async function queueForUnfinishedPurges(tx: Writing): Promise<void> {
  const unfinished = await tx
    .selectFrom('purge_stores')
    .innerJoin('purges', 'purges.id', 'purge_id')
    .select('purge_id')
    .where('name', '=', OWN_STORE)
    .where('emptied_at', 'is', null)
    .where('superseded_at', 'is', null)
    .execute();
  for (const { purge_id } of unfinished) {
    await queueTurn(tx, { purge_id, name: OWN_BACKUPS }, 'A backup was taken meanwhile.');
    await updatePurge(tx, purge_id, { due_at: Date.now() });
    await queueSignal(tx, purge_id);
  }
}

export function removeDatabase(file: string): void {
  for (const suffix of ['', '-wal', '-shm']) rmSync(file + suffix, { force: true });
}

async function copy({ store, leases, keyring }: BackupSource, file: string): Promise<Record<string, number>> {
  const backup = await openStore(file);
  const stopFlushing = keepFlushing();
  try {
    const tables = (await tablesOf(backup)).filter(({ name }) => !NOT_BACKED_UP.has(name));
    const reading = store.transaction();
    const snapshot = isSqlite(store) ? reading : reading.setIsolationLevel('repeatable read');
    // On PostgreSQL the snapshot has the leases too, and a second transaction would idle until it was cut off.
    const withLeases = (
      from: Writing,
      use: (leasesThen: QueryExecutorProvider) => Promise<void>,
    ): Promise<void> => (isSqlite(store) ? leases.transaction().execute(use) : use(from));
    const rows: Record<string, number> = {};
    await write(backup, (to) =>
      snapshot.execute((from) =>
        withLeases(from, async (leasesThen) => {
          await to.deleteFrom('audit_head').execute();
          for (const table of tables) {
            rows[table.name] = 0;
            const isApart = [...LEASE_TABLES, CLAIMS].some(({ name }) => name === table.name);
            for await (const page of pagesOf(isApart ? leasesThen : from, table))
              rows[table.name] = (rows[table.name] ?? 0) + (await insertMissing(to, table.name, page));
          }
          await sql`create table backup_info as
          select ${sql.lit(BACKUP_VERSION)} as version, ${sql.lit(keyring.pseudonym(KEY_PROBE) ?? '')} as probe`.execute(
            to,
          );
        }),
      ),
    );
    // Closing would checkpoint too, and would say nothing of a full disk.
    await sql`pragma wal_checkpoint(truncate)`.execute(backup);
    return rows;
  } finally {
    await backup.destroy().finally(stopFlushing);
  }
}

function creating(path: string, create: () => void): void {
  try {
    create();
  } catch (error) {
    const cause = errorCode(error) === 'EEXIST' ? 'it exists' : `it cannot be created (${errorCode(error)})`;
    throw new InputError(`${shownPath(path)}: ${cause}. Name another file.`);
  }
}
