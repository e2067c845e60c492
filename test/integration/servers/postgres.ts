import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chownSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from 'pg';
import { secret } from '../../connectors/project.ts';
import { dataFolder, freePort, LOOPBACK, startDaemon } from './daemon.ts';
import { install } from './install.ts';

/** PostgreSQL and PgBouncer refuse to run as root. */
export const UNPRIVILEGED = process.getuid() === 0 ? { uid: 65_534, gid: 65_534 } : {};

/** A real PostgreSQL with pgvector. Start it in `beforeAll`, and `stop` it in `afterAll`. */
export async function startPostgres() {
  const bin = await install('postgresql', 'pgvector');
  const folder = dataFolder('postgres');
  const user = UNPRIVILEGED;
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const password = randomBytes(12).toString('hex');
  writeFileSync(join(folder, 'password'), password);
  const init = '-D data -U firebreak --pwfile password -A password -E UTF8 --no-locale --no-sync'.split(' ');
  await promisify(execFile)(join(bin, 'initdb'), init, { cwd: folder, ...user });

  const port = await freePort();
  const urlOf = (database: string) => `postgres://firebreak:${password}@${LOOPBACK}:${port}/${database}`;
  const settings = [`listen_addresses=${LOOPBACK}`, `port=${port}`, 'unix_socket_directories=', 'fsync=off'];
  const { stop } = await startDaemon(
    [join(bin, 'postgres'), '-D', 'data', ...settings.flatMap((setting) => ['-c', setting])],
    { folder, user, signal: 'SIGQUIT', isReady: () => query(urlOf('postgres'), 'select 1') },
  );
  return {
    stop,
    /** Makes an empty database, and gives its address. */
    async newDatabase() {
      const name = `test_${randomBytes(6).toString('hex')}`;
      await query(urlOf('postgres'), `create database ${name}`);
      return urlOf(name);
    },
  };
}

/** Runs one statement on a connection of its own, and gives the rows. */
export async function query(url: string, sql: string, values?: unknown[]) {
  const client = new Client(url);
  await client.connect();
  try {
    return (await client.query(sql, values)).rows;
  } finally {
    await client.end();
  }
}

export function withoutLogin(url: string) {
  return url.replace(/\/\/.*@/, '//');
}

/** A new table of embeddings with these records, and the settings of a connector to it. */
export async function newEmbeddings(url: string, records: object[]) {
  await query(url, 'create extension if not exists vector');
  const table = `Chunks_${randomBytes(4).toString('hex')}`;
  const columns = `id text, customer text, metadata jsonb, body text, embedding vector(3) default '[1,2,3]'`;
  await query(url, `create table "${table}" (${columns}, written timestamptz default now())`);
  await query(url, `create index on "${table}" using hnsw (embedding vector_l2_ops)`);
  await query(
    url,
    `insert into "${table}" select r->>'id', r->>'subject', r, r->>'body' from jsonb_array_elements($1) r`,
    [JSON.stringify(records)],
  );
  const named = { subject: 'customer', recipient: 'metadata.recipient', trace: 'metadata.trace' };
  return {
    table: `"${table}"`,
    config: {
      type: 'pgvector',
      url: secret(url),
      table,
      columns: { ...named, text: 'body', time: 'written' },
    },
    left: async () => (await query(url, `select id from "${table}" order by id`)).map(({ id }) => id),
  };
}
