// The thread that `BulkAdder` starts. It loads nothing but SQLite, so it is ready within one batch.
import { parentPort, workerData } from 'node:worker_threads';
import Sqlite from 'better-sqlite3';

export interface Insert {
  sql: string;
  /** The values of each row. The first is its trace's id. */
  rows: unknown[][];
}

export interface NewTraces {
  ids: string[];
  inserts: Insert[];
}

const WRITER_WAIT_MS = 10_000;

const database = new Sqlite(workerData, { fileMustExist: true, timeout: WRITER_WAIT_MS });
database.pragma('synchronous = FULL');
const isSpecial = database
  .prepare(
    'select exists (select 1 from tombstones) or exists (select 1 from events where other_act is not null)',
  )
  .pluck();
const isStored = database.prepare('select 1 from traces where id = ?');

/** Gives the traces that it has left, or null if this store's events need more than an insert. */
const add = database.transaction(({ ids, inserts }: NewTraces): string[] | null => {
  if (isSpecial.get()) return null;
  const stored = ids.filter((id) => isStored.get(id));
  const left = new Set<unknown>(stored);
  for (const { sql, rows } of inserts) {
    const statement = database.prepare(sql);
    for (const row of rows) if (!left.has(row[0])) statement.run(row);
  }
  return stored;
});

parentPort?.on('message', (batch: NewTraces | 'stop') => {
  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- a thread has no origin
  if (batch !== 'stop') return parentPort?.postMessage(add.immediate(batch));
  database.close();
  return parentPort?.close();
});
