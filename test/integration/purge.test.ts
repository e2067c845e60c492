import { afterAll, beforeAll, expect, test } from 'vitest';
import { secret } from '../connectors/project.ts';
import { stubLangfuse } from '../connectors/stubs.ts';
import { withStores } from '../governance/stores.ts';
import { projectWith, statesOf } from '../store/app.ts';
import { inThisProcess } from '../support/in-process.ts';
import { newEmbeddings, startPostgres } from './servers/postgres.ts';
import { startValkey } from './servers/valkey.ts';

const RECORDS = [
  { id: 'leaked', subject: 'c-1', recipient: 'c-1', trace: '4bf92f3577b34da6a3ce929d0e0e4736' },
  { id: 'kept', subject: 'c-3', recipient: 'c-3', trace: 'c'.repeat(32) },
];

let postgres, valkey;
beforeAll(async () => void ([postgres, valkey] = await Promise.all([startPostgres(), startValkey()])));
afterAll(() => Promise.all([postgres?.stop(), valkey?.stop()]));

function commandsOn(connectors: Record<string, object>) {
  const root = projectWith(withStores(connectors));
  return (line: string) => inThisProcess(root, line.split(' '));
}

test('ten years of Langfuse and pgvector are refused, and one dashed trace goes from both', async () => {
  const langfuse = await stubLangfuse(RECORDS);
  const vectors = await newEmbeddings(await postgres.newDatabase(), RECORDS);
  const run = commandsOn({ platform: langfuse.config, vectors: vectors.config });
  async function left() {
    langfuse.settle();
    return [langfuse.left(), await vectors.left()].map((ids) => new Set(ids));
  }
  for (const store of ['platform', 'vectors']) {
    expect(await run(`purge --since 3650d --store ${store} --yes`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`matches everything in ${store}`),
    });
  }
  expect(await left()).toEqual([new Set(['kept', 'leaked']), new Set(['kept', 'leaked'])]);

  const { id } = (await run('purge --trace 4bf92f35-77b3-4da6-a3ce-929d0e0e4736 --yes --json')).json();
  expect(await left()).toEqual([new Set(['kept']), new Set(['kept'])]);
  expect((await run(`purge retry ${id}`)).code).toBe(0);
});

test('a key pattern that needs a recipient is partial until one is given', async () => {
  await valkey.client.mset('profile:c-1', '', 'session:c-2:1', 'The card of c-1');
  const keys = ['profile:$(subject)', 'session:$(recipient):*'];
  const run = commandsOn({ cache: { type: 'redis', url: secret(valkey.url), keys } });
  expect(await run('purge --subject c-1 --yes')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/cache +partial[^]*session:\$\(recipient\):\*: no recipient/),
  });
  expect(await valkey.client.keys('*')).toEqual(['session:c-2:1']);
  const whole = await run('purge --subject c-1 --recipient c-2 --yes --json');
  expect([whole.code, statesOf(whole.json()).cache, await valkey.client.keys('*')]).toEqual([0, 'gone', []]);
});
