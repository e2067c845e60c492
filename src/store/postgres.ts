import { Socket } from 'node:net';
import {
  Kysely,
  PostgresAdapter,
  PostgresDialect,
  type QueryExecutorProvider,
  type RawBuilder,
  sql,
} from 'kysely';
import type * as Pg from 'pg';
import { errorCode } from '../errors.ts';
import { BUSY_TIMEOUT_MS, explainingFailures, rethrowExplained } from './failures.ts';
import { migrate, type Migrations } from './migrate.ts';

export const POSTGRES_URL = /^postgres(ql)?:\/\//;

const CONNECT_WITHIN_MS = 10_000;
const SILENCE_LIMIT_MS = 30_000;

/** A pooler has lent a session that lacks a prepared statement, or has it already. Nothing was run. */
const OTHER_SESSION = new Set<string | undefined>(['26000', '42P05']);

/** Runs one statement as a transaction of its own, which each connection parses only once, and gives its rows. */
export type RunPrepared = (
  name: string,
  text: string,
  values: unknown[],
) => Promise<Record<string, unknown>[]>;

export async function openPostgres<Tables>(
  url: string,
  migrations: Migrations,
): Promise<[Kysely<Tables>, RunPrepared]> {
  // Indexing a large table takes as long as it takes, so this connection has no limit on silence.
  const [migrating] = await poolFor(url, 0);
  await migrating
    .connection()
    .execute(async (connection) => {
      await sql`begin`.execute(connection);
      await sql`select ${taking(advisoryLock('migrations'))}`.execute(connection);
      await migrate(connection, migrations);
      await sql`commit`.execute(connection);
    })
    .finally(() => migrating.destroy());
  return poolFor(url, SILENCE_LIMIT_MS);
}

async function poolFor<Tables>(
  connectionString: string,
  silenceLimitMs: number,
): Promise<[Kysely<Tables>, RunPrepared]> {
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
      return socket.setTimeout(silenceLimitMs, () => socket.destroy());
    },
  });
  // A lost connection fails its query, or is replaced if it was idle. Unheard, it would end the process.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const dialect = {
    ...explainingFailures(new PostgresDialect({ pool })),
    createAdapter: () => new SessionlessAdapter(),
  };
  return [new Kysely<Tables>({ dialect }), preparedOn(pool)];
}

function preparedOn(pool: Pg.Pool): RunPrepared {
  let isPrepared = true;
  return async function run(name, text, values): ReturnType<RunPrepared> {
    const named = isPrepared ? name : undefined;
    try {
      return (await pool.query({ name: named, text, values })).rows;
    } catch (error) {
      if (!named || !OTHER_SESSION.has(errorCode(error))) return rethrowExplained(error);
      isPrepared = false;
      return run(name, text, values);
    }
  };
}

/** Kysely's migrator would lock a session, which PgBouncer lends for one transaction. `openPostgres` locks for it. */
class SessionlessAdapter extends PostgresAdapter {
  override get supportsTransactionalDdl(): boolean {
    return false;
  }

  override async acquireMigrationLock(): Promise<void> {}

  override async releaseMigrationLock(): Promise<void> {}
}

/** One of PostgreSQL's advisory locks, which is held until the transaction ends. */
export interface AdvisoryLock {
  name: string;
  mode: 'exclusive' | 'shared';
}

export function advisoryLock(name: string, mode: AdvisoryLock['mode'] = 'exclusive'): AdvisoryLock {
  return { name: `firebreak ${name}`, mode };
}

function taking({ name, mode }: AdvisoryLock): RawBuilder<unknown> {
  const take = mode === 'shared' ? sql`pg_advisory_xact_lock_shared` : sql`pg_advisory_xact_lock`;
  return sql`${take}(hashtextextended(${name}, 0))`;
}

/**
 * A server that freezes inside a transaction loses its locks before the others give up waiting for them.
 * The limits are set here and not for the session, since PgBouncer lends a session for one transaction.
 */
export async function lockPostgres(
  tx: QueryExecutorProvider,
  locks: readonly AdvisoryLock[],
  idleLimitMs = BUSY_TIMEOUT_MS,
): Promise<void> {
  const limits = [
    sql`set_config('idle_in_transaction_session_timeout', ${String(idleLimitMs)}, true)`,
    sql`set_config('lock_timeout', ${String(2 * BUSY_TIMEOUT_MS)}, true)`,
  ];
  await sql`select ${sql.join([...limits, ...locks.map(taking)])}`.execute(tx);
}
