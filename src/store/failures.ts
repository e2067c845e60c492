import type { DatabaseConnection, Dialect, Driver } from 'kysely';
import { errorCode, InputError, NoAnswerError } from '../errors.ts';

/** How long a write waits for a lock before the store is called too busy. */
export const BUSY_TIMEOUT_MS = 10_000;

/** SQLite's result codes, PostgreSQL's SQLSTATEs and the system's errors, by what the operator must do. */
const CAUSES: [code: RegExp, cause: string][] = [
  [/^(SQLITE_FULL|53100)$/, "The store's disk is full. Free some space"],
  [/^(SQLITE_IOERR|58030)/, "The store's disk refused a read or a write, and may be full. Check it"],
  [/^(SQLITE_BUSY|55P03|53300)/, 'The store is too busy to answer. See what else is using it'],
  [/^(SQLITE_READONLY|SQLITE_CANTOPEN|25006|42501)/, 'The store cannot be written to. Check its permissions'],
  [
    /^(SQLITE_CORRUPT|SQLITE_NOTADB|XX001)/,
    'The store is damaged. Move it aside, and run `firebreak restore`',
  ],
  [
    /^(28...|3D000)$/,
    'PostgreSQL refused the user, password or database. Check `database` in firebreak.yaml',
  ],
  [/^(08...|57P0.|25P03|E[A-Z_]+|closed)$/, 'The store did not answer. Check that PostgreSQL is up'],
];
const DISK_FAILURE = /^(SQLITE_FULL|SQLITE_IOERR|53100|58030)/;
const NUL_IN_TEXT = '22021';

/** The store's disk is full, or failing. */
export class DiskError extends NoAnswerError {}

/** The same dialect, whose outages are told in Firebreak's words. A driver's own message may quote data. */
export function explainingFailures(dialect: Dialect): Dialect {
  return {
    createDriver: () => explaining(dialect.createDriver()),
    createQueryCompiler: () => dialect.createQueryCompiler(),
    createAdapter: () => dialect.createAdapter(),
    createIntrospector: (db) => dialect.createIntrospector(db),
  };
}

function explaining(driver: Driver): Driver {
  const inner = new WeakMap<DatabaseConnection, DatabaseConnection>();
  return {
    init: () => driver.init(),
    async acquireConnection() {
      const connection = await driver.acquireConnection().catch(rethrowExplained);
      const outer: DatabaseConnection = {
        executeQuery: <Row>(query: Parameters<DatabaseConnection['executeQuery']>[0]) =>
          (async () => connection.executeQuery<Row>(query))().catch(rethrowExplained),
        streamQuery: (query, size) => connection.streamQuery(query, size),
      };
      inner.set(outer, connection);
      return outer;
    },
    beginTransaction: (connection, settings) => driver.beginTransaction(connection, settings),
    commitTransaction: (connection) => driver.commitTransaction(connection),
    // A full disk or a lost connection has already ended the transaction, and that is the error to report.
    rollbackTransaction: (connection) => driver.rollbackTransaction(connection).catch(() => {}),
    releaseConnection: (connection) => driver.releaseConnection(inner.get(connection) ?? connection),
    destroy: () => driver.destroy(),
  };
}

export function rethrowExplained(error: unknown): never {
  // `pg` gives no code when a connection ends or times out.
  const isClosed = error instanceof Error && /connect|queryable/i.test(error.message);
  const code = errorCode(error) ?? (isClosed ? 'closed' : '');
  if (code === NUL_IN_TEXT) throw new InputError('Text may not hold a NUL character.');
  const [, cause] = CAUSES.find(([pattern]) => pattern.test(code)) ?? [];
  if (!cause) throw error;
  const message = `${cause}, then try again. Nothing was acknowledged (${code}).`;
  throw DISK_FAILURE.test(code) ? new DiskError(message) : new NoAnswerError(message);
}
