import { sql } from 'kysely';
import { isSqlite, type Store } from './database.ts';

/** A slow disk's rate, so that the estimate errs long. */
const REWRITTEN_BYTES_PER_MS = 30_000;

/** For how long `compact` would hold up every other use of the store. */
export async function compactionMs(store: Store): Promise<number> {
  if (!isSqlite(store)) return 0;
  const { rows } = await sql<{ bytes: number }>`
    select (page_count - freelist_count) * page_size as bytes
    from pragma_page_count, pragma_freelist_count, pragma_page_size`.execute(store);
  return (rows[0]?.bytes ?? 0) / REWRITTEN_BYTES_PER_MS;
}

/**
 * Rewrites SQLite's files without the bytes of deleted rows; `secure_delete` misses the copies that page
 * splits leave behind. Returns false if another process's open read kept the old pages in use.
 */
export async function compact(store: Store): Promise<boolean> {
  if (!isSqlite(store)) return true;
  await sql`vacuum`.execute(store);
  return store.connection().execute(async (connection) => {
    const { rows: waits } = await sql<{ timeout: number }>`pragma busy_timeout`.execute(connection);
    // The checkpoint waits for readers on this thread, which also answers leases.
    await sql`pragma busy_timeout = 250`.execute(connection);
    try {
      const { rows } = await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(connection);
      return rows[0]?.busy === 0;
    } finally {
      await sql`pragma busy_timeout = ${sql.lit(waits[0]?.timeout ?? 0)}`.execute(connection);
    }
  });
}
