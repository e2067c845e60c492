import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { InputError } from '../../src/errors.ts';
import { connector, secret } from '../connectors/project.ts';
import { aroundNow, dataSuite } from '../connectors/suites/data.ts';
import { startMinio } from './servers/minio.ts';

let minio;
beforeAll(async () => void (minio = await startMinio()));
afterAll(() => minio?.stop());

const selector = { subject: 'c-1', ...aroundNow() };

async function newBucket(options?) {
  const { Bucket, config } = await minio.newBucket(options);
  return {
    config,
    put: (Key: string, Body, more = {}) => minio.client.putObject({ Bucket, Key, Body, ...more }),
    hide: (Key: string) => minio.client.deleteObject({ Bucket, Key }),
    left: async () => {
      const { Versions = [], DeleteMarkers = [] } = await minio.client.listObjectVersions({ Bucket });
      return [...Versions.map(({ Key }) => Key), ...DeleteMarkers.map(({ Key }) => `marker of ${Key}`)];
    },
  };
}

dataSuite('s3', async (records) => {
  const bucket = await newBucket();
  for (let start = 0; start < records.length; start += 16) {
    await Promise.all(
      records
        .slice(start, start + 16)
        .map(({ id, ...record }) => bucket.put(id, Object.values(record).join(','))),
    );
  }
  return bucket;
});

test('old versions and markers go, while a clean version and other prefixes stay', async () => {
  const { config, put, hide, left } = await newBucket();
  await put('daily/all.csv', 'c-1,42');
  await put('daily/all.csv', 'c-2,43');
  await put('daily/all.csv.gz', gzipSync('c-1,42'));
  await put('daily/c-1 é+.pdf', 'opaque');
  await hide('daily/c-1 é+.pdf');
  await put('invoices/c-1.pdf', 'opaque');
  const store = connector('data', { ...config, prefix: 'daily/' });
  expect(await store.count(selector)).toBe(4);
  expect(await store.lockedUntil(selector)).toBeUndefined();
  await store.remove(selector);
  expect(await left()).toEqual(['daily/all.csv', 'invoices/c-1.pdf']);
  expect(await store.count(selector)).toBe(0);
});

test('a locked version stays hidden and counted, and says when its lock ends', async () => {
  const { config, put, hide, left } = await newBucket({ isLockable: true });
  const until = new Date(new Date(selector.until).setMilliseconds(0));
  await put('c-1.locked', 'x', { ObjectLockMode: 'COMPLIANCE', ObjectLockRetainUntilDate: until });
  await hide('c-1.locked');
  await put('c-1.free', 'x');
  const store = connector('data', config);
  expect(await store.lockedUntil(selector)).toBeUndefined();
  await store.remove(selector);
  expect(await left()).toEqual(['c-1.locked', 'marker of c-1.locked']);
  expect(await store.count(selector)).toBe(2);
  expect(await store.lockedUntil(selector)).toBe(until.getTime());

  await put('c-1.held', 'x', { ObjectLockLegalHoldStatus: 'ON' });
  await store.remove(selector);
  expect(await store.lockedUntil(selector)).toBeUndefined();
});

test('a wrong key or bucket is a refusal, never an empty bucket', async () => {
  const { config } = await newBucket();
  for (const wrong of [{ secretAccessKey: secret('wrong') }, { bucket: 'none' }]) {
    await expect(connector('data', { ...config, ...wrong }).count(selector)).rejects.toThrow(InputError);
  }
});
