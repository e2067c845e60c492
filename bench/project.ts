import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from 'pg';
import { loadProject, type Project } from '../src/config/project.ts';
import { withScratchFolder } from '../src/pods/scratch.ts';

/** The address of a PostgreSQL server on which each project gets a database. Without it, the store is SQLite. */
export const POSTGRES = process.env.FIREBREAK_BENCH_DATABASE;

/** Lends out a project with an empty store, and removes both afterwards. */
export function withProject<T>(config: object, use: (project: Project) => Promise<T>): Promise<T> {
  return withScratchFolder(async (root) => {
    const database = await create(root, config);
    try {
      return await use(loadProject(root));
    } finally {
      if (database) await administer(`drop database ${database} with (force)`);
    }
  });
}

/** With FIREBREAK_BENCH_KEEP, a folder, the project stays there, so that a large store is built only once. */
export async function withKeptProject<T>(
  name: string,
  config: object,
  use: (project: Project) => Promise<T>,
): Promise<T> {
  const folder = process.env.FIREBREAK_BENCH_KEEP;
  if (!folder) return withProject(config, use);
  const root = join(folder, `${POSTGRES ? 'postgres' : 'sqlite'}-${name}`);
  if (!existsSync(root)) await create(root, config);
  return use(loadProject(root));
}

/** Gives the name of the project's database, if it has one on PostgreSQL. */
async function create(root: string, config: object): Promise<string | undefined> {
  const put = (file: string, text: string): void => writeFileSync(join(root, file), text, { mode: 0o600 });
  mkdirSync(root, { recursive: true });
  put('key', randomBytes(32).toString('hex'));
  const stored = { pseudonymKeys: [{ file: 'key' }], ...(POSTGRES && { database: { file: 'database' } }) };
  put('firebreak.yaml', JSON.stringify({ ...config, ...stored }));
  if (!POSTGRES) return undefined;
  const name = `firebreak_bench_${randomBytes(4).toString('hex')}`;
  await administer(`create database ${name}`);
  put('database', Object.assign(new URL(POSTGRES), { pathname: name }).href);
  return name;
}

/** Runs one statement on the PostgreSQL server, and gives its rows. */
export async function administer(statement: string): Promise<unknown[]> {
  const client = new Client(POSTGRES);
  await client.connect();
  return (await client.query(statement).finally(() => client.end())).rows;
}
