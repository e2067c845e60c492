import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { optionalClient } from '../../src/builtins/connectors/clients.ts';
import { InputError, NoAnswerError } from '../../src/errors.ts';
import { json } from '../../stubs/stub.ts';
import { folderWith } from '../support/folder.ts';
import { kubeconfigOf } from './kubernetes-objects.ts';
import { connector, deadAddress, secret, serveStub } from './project.ts';
import { stubLangfuse, stubStore } from './stubs.ts';
import { aroundNow } from './suites/data.ts';

const selector = { subject: 'c-1', ...aroundNow() };
const RECORD = { id: 'own', subject: 'c-1', recipient: 'c-1', trace: 'aa01' };
const PASSWORD = 'hunter2';

describe('a server that hangs up', () => {
  const cluster = (url: string) => ({
    kubeconfig: secret(kubeconfigOf({ server: url, 'insecure-skip-tls-verify': true }, { token: PASSWORD }))
      .file,
    namespace: 'agents',
  });
  const keys = (...names: string[]) => Object.fromEntries(names.map((name) => [name, secret(PASSWORD)]));
  const address = (scheme: string, url: string) =>
    secret(url.replace('http://', `${scheme}://me:${PASSWORD}@`));
  const USES = {
    data: (store) => store.count(selector),
    issuer: (issuer) => issuer.mint('inc-1'),
    secret: (store) => store.read(),
    switch: (halter) => halter.hold('inc-1'),
  };

  test.each([
    ['http-store', 'data', (url) => ({ url })],
    ['langfuse', 'data', (url) => ({ url, ...keys('publicKey', 'secretKey') })],
    ['redis', 'data', (url) => ({ url: address('redis', url), keys: ['*'] })],
    ['pgvector', 'data', (url) => ({ url: address('postgres', url), table: 't', columns: { subject: 's' } })],
    [
      's3',
      'data',
      (url) => ({ endpoint: url, bucket: 'exports', region: 'r', ...keys('accessKeyId', 'secretAccessKey') }),
    ],
    ['vault-kv', 'secret', (url) => ({ url, path: 'p', key: 'k', ...keys('token') })],
    ['vault-lease', 'issuer', (url) => ({ url, path: 'p', ...keys('token') })],
    ['kubernetes-scale', 'switch', (url) => ({ ...cluster(url), deployment: 'bot' })],
  ])('is no answer from %s, and no more is said', async (type, kind, settings) => {
    const config = { type, ...settings(`http://${await deadAddress()}`) };
    await expect(USES[kind](connector(kind, config))).rejects.toEqual(
      new NoAnswerError('vendor did not answer.'),
    );
  });
});

describe('a delete that is acknowledged and not carried out', () => {
  test('reads back as still there, until Langfuse gets to it', async () => {
    const { config, traces } = await stubLangfuse([RECORD]);
    const store = connector('data', config);
    await store.remove(selector);
    expect([...traces.queued]).toEqual(['aa01']);
    expect(await store.count(selector)).toBe(1);
    traces.carryOutDeletions();
    expect(await store.count(selector)).toBe(0);
  });

  test('is not taken for done when Langfuse has the read-back turned off', async () => {
    const { config } = await stubLangfuse([RECORD]);
    const { url } = await serveStub({ routes: { 'DELETE /api/public/traces': { respond: () => json({}) } } });
    await expect(connector('data', { ...config, url }).count(selector)).rejects.toThrow(
      'no deletion could be read back',
    );
  });
});

test("nothing to delete spends none of Langfuse's daily deletions", async () => {
  const { config, requests } = await stubLangfuse([]);
  await connector('data', config).remove(selector);
  expect(new Set(requests)).toEqual(new Set(['GET /api/public/v2/observations', 'GET /api/public/traces']));
});

test('a store is sent only what it selects by, and never a selector that has shrunk to a window', async () => {
  const { config, left } = await stubStore([RECORD, { id: 'shown', subject: 'c-3', recipient: 'c-2' }]);
  const store = connector('data', { ...config, selectsBy: ['subject', 'window'] });
  await expect(store.remove({ recipient: 'c-2', ...aroundNow() })).rejects.toThrow(
    'only by subject or window',
  );
  await store.remove({ ...selector, recipient: 'c-2' });
  expect(left()).toEqual(['shown']);
});

test.each([
  [
    'an address with no host',
    'data',
    { type: 'pgvector', table: 't', columns: { subject: 's' } },
    `password=${PASSWORD}`,
    'an address like postgres://',
  ],
  [
    'an address of another kind',
    'data',
    { type: 'redis', keys: ['*'] },
    PASSWORD,
    'an address like redis://',
  ],
])('%s is refused without being quoted', async (_what, kind, config, url, hint) => {
  const error = await connector(kind, { ...config, url: secret(url) })
    .count(selector)
    .catch((caught) => caught);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(hint);
  expect(error.message).not.toContain(PASSWORD);
});

test('a kubeconfig that is broken, or lacks the context, is named without being quoted', async () => {
  const read = (text: string, more = {}) =>
    connector('switch', {
      type: 'kubernetes-scale',
      deployment: 'bot',
      namespace: 'agents',
      kubeconfig: secret(text).file,
      ...more,
    }).read();
  await expect(read(`token: [${PASSWORD}`)).rejects.toThrow(/secret: this is not a valid kubeconfig\.$/);
  const sound = kubeconfigOf({ server: `https://${await deadAddress()}` }, {});
  await expect(read(sound, { context: 'other' })).rejects.toThrow('there is no such context');
});

test('a client that is not installed is named, with the command that installs it', async () => {
  const missing = Object.assign(new Error('Cannot find package'), { code: 'ERR_MODULE_NOT_FOUND' });
  await expect(optionalClient('cache', 'iovalkey', Promise.reject(missing))).rejects.toThrow(
    '`npm install iovalkey`',
  );
});

test("a kubeconfig's tokenFile is read at each use, from beside the kubeconfig", async () => {
  const seen: string[] = [];
  const respond = ({ headers }) => json({}, seen.push(headers.authorization) && 404);
  const { url } = await serveStub({ routes: { 'GET /*path': { respond } } });
  const root = folderWith({
    kubeconfig: kubeconfigOf({ server: url, 'insecure-skip-tls-verify': true }, { tokenFile: 'token' }),
  });
  const settings = { kubeconfig: join(root, 'kubeconfig'), namespace: 'agents', deployment: 'bot' };
  const halter = connector('switch', { type: 'kubernetes-scale', ...settings });
  await expect(halter.read()).rejects.toThrow('token: there is no such file');
  for (const token of ['first', 'renewed']) {
    writeFileSync(join(root, 'token'), `${token}\n`);
    await expect(halter.read()).rejects.toThrow('cannot find');
  }
  expect(seen).toEqual(['Bearer first', 'Bearer renewed']);
});

test('an API server that is shedding load is asked again', async () => {
  const statuses = [429, 404];
  const { url } = await serveStub({
    routes: { 'GET /*path': { respond: () => json({}, statuses.shift()) } },
  });
  const kubeconfig = secret(kubeconfigOf({ server: url, 'insecure-skip-tls-verify': true }, {})).file;
  const halter = connector('switch', {
    type: 'kubernetes-scale',
    kubeconfig,
    namespace: 'agents',
    deployment: 'bot',
  });
  await expect(halter.read()).rejects.toThrow('cannot find');
});
