import { createServer, request } from 'node:http';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { InputError } from '../../src/errors.ts';
import { listen } from '../../src/pods/listen.ts';
import { connector, secret } from '../connectors/project.ts';
import { aroundNow, dataSuite } from '../connectors/suites/data.ts';
import { fileSuite } from '../connectors/suites/files.ts';
import { startMinio } from './servers/minio.ts';

let minio;
beforeAll(async () => void (minio = await startMinio()));
afterAll(() => minio?.stop());

const selector = { subject: 'c-1', ...aroundNow() };

async function newBucket(options?) {
  const { Bucket, config } = await minio.newBucket(options);
  return {
    Bucket,
    config,
    /** Every version, newest first. */
    contents: async () => {
      const { Versions = [] } = await minio.client.listObjectVersions({ Bucket });
      return Promise.all(
        Versions.map(async ({ Key, VersionId }) => {
          const { Body } = await minio.client.getObject({ Bucket, Key, VersionId });
          return [Key, Buffer.from(await Body.transformToByteArray())];
        }),
      );
    },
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

fileSuite('s3', async (files) => {
  const bucket = await newBucket();
  for (const [name, bytes] of Object.entries(files)) await bucket.put(name, bytes);
  return bucket;
});

const texts = async ({ contents }) => (await contents()).map(([key, bytes]) => `${key}: ${bytes}`);

/** The settings of a connector whose requests pass `intercept` first. It may answer one itself. */
async function throughProxy(config, intercept) {
  async function forward(incoming, response) {
    await intercept(incoming, response);
    if (response.writableEnded) return;
    const { method, headers, url } = incoming;
    incoming.pipe(
      request(config.endpoint + url, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      ),
    );
  }
  const server = createServer((incoming, response) => void forward(incoming, response));
  onTestFinished(() => server.close().closeAllConnections());
  return { ...config, endpoint: `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}` };
}

/** S3 keeps times to the second. */
async function nextSecond() {
  const start = Math.ceil((Date.now() + 1) / 1000) * 1000;
  await vi.waitUntil(() => Date.now() > start, 5000);
  return start;
}

test('no old version keeps the rows, though it is older than the window, and each that goes whole is named', async () => {
  const bucket = await newBucket();
  await bucket.put('all.csv', 'id\nc-2\n');
  const old = await bucket.put('all.csv', 'id\nc-1\nc-3\n');
  const since = await nextSecond();
  await bucket.put('all.csv', 'id\nc-1\nc-4\n');
  const store = connector('data', bucket.config);
  expect((await store.survey({ ...selector, since })).matches).toEqual([
    { name: 'all.csv', records: 1, isWhole: false },
    { name: `all.csv (version ${old.VersionId})`, records: 1, isWhole: true },
  ]);
  await store.remove({ ...selector, since });
  expect(await texts(bucket)).toEqual(['all.csv: id\nc-4\n', 'all.csv: id\nc-2\n']);
});

test('a rewritten object keeps its type, metadata and tags, and still lies in the window of its rows', async () => {
  const { Bucket, put, config } = await newBucket();
  await put('all.csv', 'id\nc-1\nc-2\n', {
    ContentType: 'text/csv',
    Metadata: { team: 'eu' },
    Tagging: 'keep=30%20d',
  });
  const until = (await nextSecond()) - 1;
  const store = connector('data', config);
  await store.remove({ ...selector, until });
  const at = { Bucket, Key: 'all.csv' };
  expect(await minio.client.headObject(at)).toMatchObject({
    ContentType: 'text/csv',
    Metadata: { team: 'eu' },
  });
  expect((await minio.client.getObjectTagging(at)).TagSet).toEqual([{ Key: 'keep', Value: '30 d' }]);
  expect(await store.count({ ...selector, subject: 'c-2', until })).toBe(1);
});

test('without versioning, the rewritten object is not deleted for the old one', async () => {
  const bucket = await newBucket({ isVersioned: false });
  await bucket.put('all.csv', 'id\nc-1\nc-2\n');
  await connector('data', bucket.config).remove(selector);
  expect(await texts(bucket)).toEqual(['all.csv: id\nc-2\n']);
});

test("the subject's pseudonym is a mention", async () => {
  const bucket = await newBucket();
  await bucket.put('all.csv', 'id\nps_1\nps_2\n');
  await connector('data', bucket.config).remove({ ...selector, pseudonyms: ['ps_1'] });
  expect(await texts(bucket)).toEqual(['all.csv: id\nps_2\n']);
});

test('what a writer puts during a rewrite is not overwritten', async () => {
  const bucket = await newBucket();
  await bucket.put('all.csv', 'id\nc-1\nc-2\n');
  let rival;
  const store = connector(
    'data',
    await throughProxy(bucket.config, async ({ method }) => {
      if (method === 'PUT') await (rival ??= bucket.put('all.csv', 'id\nc-1\nc-2\nc-3\n'));
    }),
  );
  await store.remove(selector);
  expect(await store.count(selector)).toBe(2);
  await store.remove(selector);
  expect(await texts(bucket)).toEqual(['all.csv: id\nc-2\nc-3\n']);
});

test('a version that is archived or may not be read is named, and blocks nothing else', async () => {
  const bucket = await newBucket();
  for (const key of ['archived.csv', 'denied.csv', 'open.csv']) await bucket.put(key, 'id\nc-1\n');
  // MinIO has no archive tier of its own, so the proxy gives Amazon's answer.
  const config = await throughProxy(bucket.config, ({ url }, response) => {
    const code = { archived: 'InvalidObjectState', denied: 'AccessDenied' }[/(\w+)\.csv/.exec(url)?.[1]];
    if (code) response.writeHead(403).end(`<Error><Code>${code}</Code></Error>`);
  });
  const store = connector('data', config);
  await store.remove(selector);
  expect(await store.survey(selector)).toEqual({
    matches: [],
    unsearched: [
      { name: 'archived.csv', cause: expect.stringContaining('archived') },
      { name: 'denied.csv', cause: expect.stringContaining('kms:Decrypt') },
    ],
  });
  expect(await texts(bucket)).toContain('open.csv: id\n');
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
