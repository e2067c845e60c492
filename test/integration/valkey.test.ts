import { createServer } from 'node:net';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { listen } from '../../src/pods/listen.ts';
import { connector, secret } from '../connectors/project.ts';
import { aroundNow, untimedDataSuite } from '../connectors/suites/data.ts';
import { freePort } from './servers/daemon.ts';
import { startValkey } from './servers/valkey.ts';

let valkey;
beforeAll(async () => void (valkey = await startValkey()));
beforeEach(() => valkey.client.flushall());
afterAll(() => valkey?.stop());

const selector = { subject: 'c-1', ...aroundNow() };
const configOf = (keys: string[], url = valkey.url) => ({ type: 'redis', url: secret(url), keys });
const left = async () => (await valkey.client.keys('*')).map((key) => key.split(':').at(-1));

untimedDataSuite('redis, by the names of keys', async (records) => {
  await valkey.client.mset(
    records.flatMap(({ id, subject, recipient, trace }) => [
      `of:${subject}:to:${recipient}:in:${trace}:${id}`,
      '',
    ]),
  );
  return { config: configOf(['of:$(subject):*', '*:to:$(recipient):*', '*:in:$(trace):*']), left };
});

untimedDataSuite('redis, by what keys hold', async (records) => {
  await valkey.client.mset(
    records.flatMap(({ id, ...record }) => [`cache:${id}`, Object.values(record).join(' ')]),
  );
  return { config: configOf(['cache:*']), left };
});

test('a mention is found in every type of value and under a binary key, and only under the pattern', async () => {
  await valkey.client
    .pipeline()
    .hset('cache:hash', 'reply', 'c-1')
    .rpush('cache:list', 'hello', 'c-1')
    .sadd('cache:set', 'c-1')
    .zadd('cache:zset', 1, 'c-1')
    .xadd('cache:stream', '*', 'reply', 'c-1')
    .set(Buffer.from('cache:\xff', 'latin1'), 'c-1')
    .set('billing:kept', 'c-1')
    .exec();
  await connector('data', configOf(['cache:*'])).remove(selector);
  expect(await left()).toEqual(['kept']);
});

test("the subject's pseudonym is a mention", async () => {
  await valkey.client.mset('cache:theirs', '{"customer":"ps_1"}', 'cache:other', '{"customer":"ps_2"}');
  await connector('data', configOf(['cache:*'])).remove({ ...selector, pseudonyms: ['ps_1'] });
  expect(await left()).toEqual(['other']);
});

test('a pattern that the selector does not fill is named while it has keys that nothing else covers', async () => {
  const patterns = ['profile:$(subject)', 'session:$(recipient):*'];
  const store = connector('data', configOf(patterns));
  expect(await store.survey(selector)).toEqual({ matches: [], unsearched: [] });
  await valkey.client.mset('profile:c-1', '', 'session:c-2:1', 'The card of c-1', 'session:c-3:1', '');
  expect(await store.survey(selector)).toEqual({
    matches: [{ name: 'profile:c-1', records: 1, isWhole: true }],
    unsearched: [{ name: 'session:$(recipient):*', cause: 'no recipient was given, and it has keys' }],
  });
  expect((await store.survey({ ...selector, recipient: 'c-2' })).unsearched).toEqual([]);
  expect((await connector('data', configOf([...patterns, 'session:*'])).survey(selector)).unsearched).toEqual(
    [],
  );
});

test('a compressed value is searched or named, and blocks nothing else', async () => {
  const text = 'The card of c-1 ends in 42. '.repeat(9);
  await valkey.client
    .pipeline()
    .set('cache:gzip', gzipSync(text))
    .hset('cache:zlib', 'reply', deflateSync(text))
    .set('cache:pickle', Buffer.from('\x80\x04\x8c\x03c-1\x94.', 'latin1'))
    .set('cache:brotli', brotliCompressSync(text))
    .set('cache:clean', gzipSync('c-10'))
    .exec();
  const store = connector('data', configOf(['cache:*']));
  await store.remove(selector);
  expect((await left()).toSorted()).toEqual(['brotli', 'clean']);
  expect((await store.survey(selector)).unsearched).toEqual([
    { name: 'cache:brotli', cause: 'it is not text' },
  ]);
});

/** The address of a server with these replies, and OK for the rest. No build of the modules can be installed. */
async function scripted(replies: Record<string, string>, heard: string[] = []) {
  const server = createServer((socket) =>
    socket
      .on('error', () => {})
      .on('data', (data) => {
        for (const request of data
          .toString()
          .split(/\*\d+\r\n/)
          .slice(1)) {
          const command = request
            .split('\r\n')
            .filter((_, index) => index % 2)
            .join(' ');
          heard.push(command);
          socket.write(
            `${Object.entries(replies).find(([start]) => command.startsWith(start))?.[1] ?? '+OK'}\r\n`,
          );
        }
      }),
  );
  onTestFinished(() => void server.close());
  return `redis://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`;
}

test("a RedisJSON key is searched, and another module's is named", async () => {
  const heard = [];
  const replies = {
    hello: '*0',
    scan: '*2\r\n+0\r\n*2\r\n+doc\r\n+seen',
    'type doc': '+ReJSON-RL',
    'type seen': '+MBbloom--',
    'JSON.GET doc': '+{"customer":"c-1"}',
  };
  const store = connector('data', configOf(['*'], await scripted(replies, heard)));
  expect((await store.survey(selector)).unsearched).toEqual([
    { name: 'seen', cause: expect.stringContaining('MBbloom--') },
  ]);
  await store.remove(selector);
  expect(heard.at(-1)).toBe('unlink doc');
});

test.each([
  'ERR unknown command `hello`, with args beginning with: ',
  "ERR wrong number of arguments for 'hello' command",
])('a server that answers "%s" is told the least version', async (reply) => {
  const store = connector('data', configOf(['*'], await scripted({ hello: `-${reply}` })));
  await expect(store.count(selector)).rejects.toThrow('older than Redis 6.2');
});

test('a wrong password or database, or a missing right, is a refusal that quotes no key', async () => {
  await valkey.client.set('cache:c-1', '');
  await valkey.client.acl('SETUSER', 'reader', 'on', '>reader', '~*', '+@read');
  const at = (url: string) => connector('data', configOf(['cache:*'], url));
  const as = (login: string) => at(valkey.url.replace(/\/\/.*@/, `//${login}@`));
  await expect(as(':wrong').count(selector)).rejects.toThrow('refused with WRONGPASS');
  await expect(at(`${valkey.url}/99`).remove(selector)).rejects.toThrow('refused with ERR');
  expect(await as('reader:reader').count(selector)).toBe(1);
  await expect(as('reader:reader').remove(selector)).rejects.toThrow(/^vendor refused with NOPERM\. Check/);
  expect(await left()).toEqual(['c-1']);
});

test('one node of a cluster is refused, since it cannot speak for the others', async () => {
  const node = await startValkey('--cluster-enabled', 'yes', '--cluster-port', `${await freePort()}`);
  onTestFinished(() => node.stop());
  await expect(connector('data', configOf(['cache:*'], node.url)).count(selector)).rejects.toThrow(
    'cluster mode',
  );
});
