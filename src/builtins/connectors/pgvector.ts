import type { QueryResult } from 'pg';
import { z } from 'zod';
import { inBatches } from '../../batches.ts';
import { Secret } from '../../config/secrets.ts';
import { InputError } from '../../errors.ts';
import { defineConnector } from '../../plugin/connector.ts';
import { readAddress } from './clients.ts';
import type { DataStore, Selector, Declaration } from '../../plugin/kinds.ts';
import { wholeWords } from './mentions.ts';
import { withPostgres } from './postgres.ts';
import { boundsOf, EVERY_PART, termsFor, valuesFor, withPseudonyms } from '../../plugin/selector.ts';

/** A column, or a path into a JSON column such as `metadata.customer_id`. */
const Column = z.string().regex(/^[^.]+(\.[^.]+)*$/, 'must be a column, or a path into a JSON column');
const Columns = z
  .strictObject({ subject: Column, recipient: Column, trace: Column, text: Column, time: Column })
  .partial()
  .refine((columns) => Object.keys(columns).length > 0, 'must name a column to find rows by');

const Settings = z.strictObject({
  url: Secret,
  table: z.string().regex(/^[^.]+(\.[^.]+)?$/, 'must be a table, or schema.table'),
  columns: Columns,
});
type Settings = z.infer<typeof Settings>;

export const pgvector = defineConnector({ type: 'pgvector', settings: Settings, data: openDataStore });

/** PostgreSQL refuses a pattern of very many values as too complex. */
const VALUES_IN_A_PATTERN = 100;

/** A PostgreSQL table of embeddings. A row matches by a column's value, or by a mention in its `text`. */
function openDataStore({ url, table, columns }: Settings, declaration: Declaration): DataStore {
  const from = table.split('.').map(quoted).join('.');
  const columnOf = { ...columns, traces: columns.trace };
  const selectsBy = EVERY_PART.filter((part) =>
    part === 'window' ? columns.time : (columnOf[part] ?? columns.text),
  );

  function where(selector: Selector): { sql: string; values: unknown[] } {
    const terms = termsFor(declaration.name, selectsBy, selector);
    const values: unknown[] = [];
    const bind = (value: unknown): string => `$${values.push(value)}`;
    const read = (column: string): string => {
      const [name = '', ...path] = column.split('.');
      return path.length > 0 ? `(${quoted(name)} #>> ${bind(path)}::text[])` : quoted(name);
    };

    const tests = [...new Set(terms.map(([part]) => part))].flatMap((part) => {
      const column = columnOf[part];
      return column ? `${read(column)}::text = any(${bind(valuesFor(terms, part))})` : [];
    });
    const patterns = inBatches(withPseudonyms(terms, selector), VALUES_IN_A_PATTERN).map((batch) =>
      wholeWords(batch, '[:alnum:]'),
    );
    if (columns.text && terms.length > 0) tests.push(`${read(columns.text)}::text ~ any(${bind(patterns)})`);
    const conditions = tests.length > 0 ? [`(${tests.join(' or ')})`] : [];
    if (columns.time) {
      const time = `${read(columns.time)}::timestamptz`;
      const bounds = boundsOf(selector);
      const [since, end] = [bounds.from, bounds.before ?? 'infinity'].map(bind);
      // A subject's row with no time cannot be shown to lie outside the window.
      const undated = terms.length > 0 ? ` or ${time} is null` : '';
      conditions.push(`(${time} >= ${since} and ${time} < ${end}${undated})`);
    }
    return { sql: conditions.join(' and '), values };
  }

  function run(sql: string, values: unknown[]): Promise<QueryResult<Record<string, unknown>>> {
    return withPostgres(
      declaration.name,
      readAddress(url, declaration, ['postgres', 'postgresql']),
      async (client) => {
        // A policy that hides rows would make them look gone. With this it is an error instead.
        await client.query('begin; set local row_security = off');
        const result = await client.query<Record<string, unknown>>(sql, values);
        await client.query('commit');
        return result;
      },
    );
  }

  return {
    selectsBy,
    outOfReach: [`The dead rows, write-ahead log and dumps of the database behind ${declaration.name}.`],
    async count(selector) {
      const { sql, values } = where(selector);
      return Number((await run(`select count(*) from ${from} where ${sql}`, values)).rows[0]?.count);
    },
    async remove(selector) {
      const { sql, values } = where(selector);
      await run(`delete from ${from} where ${sql}`, values);
    },
    async checkAccess() {
      const { rows } = await run(`select has_table_privilege($1, 'delete') as may`, [from]);
      if (!rows[0]?.may)
        throw new InputError(`${declaration.name} may not delete from ${table}. Grant it DELETE.`);
    },
  };
}

function quoted(identifier: string): string {
  return `"${identifier.replaceAll('"', '""')}"`;
}
