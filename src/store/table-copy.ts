import { type QueryExecutorProvider, sql } from 'kysely';
import type { Store } from './database.ts';

const PAGE_ROWS = 500;
/** One row of these is a whole trace. */
const LARGE_ROWS = new Set(['evidence']);

export interface Table {
  name: string;
  key: string[];
}

export type Row = Record<string, unknown>;

/** The tables of a SQLite store in the order of their creation, so each comes after those that it refers to. */
export async function tablesOf(sqlite: Store): Promise<Table[]> {
  const { rows } = await sql<{ name: string; key: string }>`
    select t.name, (select group_concat(name order by pk) from pragma_table_info(t.name) where pk > 0) as key
    from sqlite_schema t
    where t.type = 'table' and t.name not like 'kysely_%' and t.name not like 'sqlite_%' and t.name != 'backup_info'
    order by t.rowid`.execute(sqlite);
  return rows.map(({ name, key }) => ({ name, key: key.split(',') }));
}

export async function* pagesOf<R extends object = Row>(
  store: QueryExecutorProvider,
  { name, key }: Table,
): AsyncGenerator<R[]> {
  const columns = sql.join(key.map((column) => sql.ref(column)));
  const limit = LARGE_ROWS.has(name) ? 20 : PAGE_ROWS;
  for (let after = sql``; ;) {
    const { rows } = await sql<R>`
      select * from ${sql.table(name)} ${after} order by ${columns} limit ${limit}`.execute(store);
    const last = rows.at(-1);
    if (!last) return;
    yield rows;
    after = sql`where (${columns}) > (${sql.join(key.map((column) => Reflect.get(last, column)))})`;
  }
}

/** Inserts the rows that the table lacks, and says how many those were. */
export async function insertMissing(
  tx: QueryExecutorProvider,
  table: string,
  rows: readonly object[],
): Promise<number> {
  const [first] = rows;
  if (!first) return 0;
  const columns = sql.join(Object.keys(first).map((column) => sql.ref(column)));
  const values = sql.join(rows.map((row) => sql`(${sql.join(Object.values(row))})`));
  const { numAffectedRows } = await sql`
    insert into ${sql.table(table)} (${columns}) values ${values} on conflict do nothing`.execute(tx);
  return Number(numAffectedRows);
}
