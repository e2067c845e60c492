import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { elasticsearch } from '../../examples/plugins/elasticsearch.mjs';
import { dataSuite } from '../../src/plugin/conformance/index.ts';
import { runSuite } from '../connectors/suites/shipped.ts';
import { firebreak } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { startOpenSearch } from './servers/opensearch.ts';

const FIELDS = { subject: 'subject', recipient: 'recipient', traces: 'trace', time: 'at' };

let server;
beforeAll(async () => void (server = await startOpenSearch()), 600_000);
afterAll(() => server?.stop());

async function send(method: string, path: string, body?: string) {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(`${server.url}/${path}`, { method, headers, body });
  expect(response.status).toBe(200);
  return response.json();
}

/** An index that never refreshes unasked, so a search misses these records unless the connector sees to it. */
async function indexWith(records, subjectType = 'keyword') {
  const index = randomUUID();
  const properties = {
    subject: { type: subjectType },
    recipient: { type: 'keyword' },
    trace: { type: 'keyword' },
    at: { type: 'date' },
  };
  await send(
    'PUT',
    index,
    JSON.stringify({ settings: { refresh_interval: -1, number_of_replicas: 0 }, mappings: { properties } }),
  );
  const lines = records.flatMap(({ id, ...record }) => [
    { index: { _id: id } },
    { at: Date.now(), ...record },
  ]);
  const written = await send(
    'POST',
    `${index}/_bulk`,
    lines.map((line) => `${JSON.stringify(line)}\n`).join(''),
  );
  expect(written.errors).toBe(false);
  return {
    connector: elasticsearch,
    settings: { url: server.url, index, fields: FIELDS },
    left: async () => {
      await send('POST', `${index}/_refresh`);
      return (await send('GET', `${index}/_search?size=2000`)).hits.hits.map(({ _id: id }) => id);
    },
  };
}

runSuite('the example plug-in on OpenSearch', dataSuite(indexWith));

function projectWith(settings) {
  const config = {
    plugins: [join(CHECKOUT, 'examples/plugins/elasticsearch.mjs')],
    connectors: { search: { type: 'elasticsearch', ...settings } },
    agents: { bot: { stores: ['search'] } },
  };
  return folderWith({ 'firebreak.yaml': stringify(config) });
}
const PURGE = ['purge', '--subject', 'c-1', '--agent', 'bot', '--yes', '--json'];

test('a purge empties the index of one subject, dated or not, and its receipt says so', async () => {
  const { settings, left } = await indexWith([
    { id: 'a', subject: 'c-1' },
    { id: 'undated', subject: 'c-1', at: null },
    { id: 'b', subject: 'c-2' },
  ]);
  const purged = await firebreak(projectWith(settings), PURGE);
  expect(purged.json().stores).toContainEqual(
    expect.objectContaining({ name: 'search', state: 'gone', found: 2 }),
  );
  expect(await left()).toEqual(['b']);
});

test('a field on which an exact query would find nothing is refused, and never read as empty', async () => {
  const { settings, left } = await indexWith([{ id: 'a', subject: 'c-1' }], 'text');
  const purged = await firebreak(projectWith(settings), PURGE);
  expect(purged.stdout).toContain('to be mapped as a keyword');
  expect([purged.code === 0, await left()]).toEqual([false, ['a']]);
});
