import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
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
