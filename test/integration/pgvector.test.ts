import { afterAll, beforeAll, expect, test } from 'vitest';
import { connector, secret } from '../connectors/project.ts';
import { aroundNow, dataSuite } from '../connectors/suites/data.ts';
import { newEmbeddings, query, startPostgres } from './servers/postgres.ts';

let postgres, database;
beforeAll(async () => {
  postgres = await startPostgres();
  database = await postgres.newDatabase();
});
afterAll(() => postgres?.stop());

const selector = { subject: 'c-1', ...aroundNow() };

dataSuite('pgvector', (records) => newEmbeddings(database, records));

test("a mention under another's id, and a row with no time, are found", async () => {
  const { config, table, left } = await newEmbeddings(database, [
    { id: 'mention', subject: 'c-2', body: 'The card of c-1 ends in 42.' },
    { id: 'escaped', subject: 'c-2', body: '"Dear\\nc-1"' },
    { id: 'in-url', subject: 'c-2', body: '?q=%22c%2D1%22' },
    { id: 'in-json', subject: 'c-2', body: '\\u003ec\\u002d1' },
    { id: 'longer', subject: 'c-2', body: 'The cards of c-10 and abc-1.' },
    { id: 'undated', subject: 'c-1' },
  ]);
  await query(database, `update ${table} set written = null where id = 'undated'`);
  await connector('data', config).remove(selector);
  expect(await left()).toEqual(['longer']);
});

test("the subject's pseudonym is a mention", async () => {
  const { config, left } = await newEmbeddings(database, [
    { id: 'theirs', subject: 'c-2', body: '{"customer":"ps_1"}' },
    { id: 'other', subject: 'c-2', body: '{"customer":"ps_2"}' },
  ]);
  await connector('data', config).remove({ ...selector, pseudonyms: ['ps_1'] });
  expect(await left()).toEqual(['other']);
});

test('a delete that a trigger swallows still reads back as there', async () => {
  const { config, table } = await newEmbeddings(database, [{ id: 'own', subject: 'c-1' }]);
  await query(
    database,
    `create function keep() returns trigger language plpgsql as 'begin return null; end'`,
  );
  await query(database, `create trigger keep before delete on ${table} for each row execute function keep()`);
  const store = connector('data', config);
  await store.remove(selector);
  expect(await store.count(selector)).toBe(1);
});

test('a missing right, row security and wrong names are errors, never an empty table', async () => {
  const { config, table } = await newEmbeddings(database, [{ id: 'own', subject: 'c-1' }]);
  await query(database, `create role reader login password 'reader'; grant select on ${table} to reader`);
  const as = (login: string) =>
    connector('data', { ...config, url: secret(database.replace(/\/\/.*@/, `//${login}@`)) });
  expect(await as('reader:reader').count(selector)).toBe(1);
  await expect(as('reader:reader').checkAccess()).rejects.toThrow('Grant it DELETE');
  await expect(as('reader:wrong').count(selector)).rejects.toThrow('password is wrong');
  await query(database, `alter table ${table} enable row level security`);
  await expect(as('reader:reader').count(selector)).rejects.toThrow('row security');
  await expect(connector('data', { ...config, table: 'none' }).count(selector)).rejects.toThrow(
    'no such table',
  );
  const columns = { subject: 'a"b' };
  await expect(connector('data', { ...config, columns }).count(selector)).rejects.toThrow('no such column');
});
