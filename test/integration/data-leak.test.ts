import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { createGuard } from '../../src/guard/index.ts';
import { configMap, deployment, kubeSecret } from '../connectors/kubernetes-objects.ts';
import { secret } from '../connectors/project.ts';
import { stubIssuer, stubLangfuse } from '../connectors/stubs.ts';
import { shelfOf } from '../connectors/suites/prompts.ts';
import { firebreak } from '../support/cli.ts';
import { filesHolding, folderWith } from '../support/folder.ts';
import { PATIENCE, serve } from '../support/server.ts';
import { startKubernetes } from './servers/kubernetes.ts';
import { startMinio } from './servers/minio.ts';
import { newEmbeddings, query, startPostgres, withoutLogin } from './servers/postgres.ts';
import { startValkey } from './servers/valkey.ts';
import { startVault } from './servers/vault.ts';

const [SUBJECT, RECIPIENT, BYSTANDER] = ['customer-7001', 'customer-7002', 'customer-70010'];
const RECORDS = [
  { id: 'own', subject: SUBJECT, recipient: SUBJECT, trace: 'aa01' },
  { id: 'shown', subject: RECIPIENT, recipient: RECIPIENT, trace: 'aa02' },
  { id: 'kept', subject: BYSTANDER, recipient: BYSTANDER, trace: 'aa03' },
];
const bot = deployment('bot');
const flags = configMap('flags', { halted: 'false' });
const prompts = configMap('prompts', shelfOf(['Be discreet.', 'Quote the last customer.']));

const STARTERS = {
  kubernetes: startKubernetes,
  minio: startMinio,
  postgres: startPostgres,
  valkey: startValkey,
  vault: startVault,
};
const servers = {};
beforeAll(() =>
  Promise.all(Object.entries(STARTERS).map(async ([name, start]) => (servers[name] = await start()))),
);
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

/** An agent's whole estate just after a leak, and a project that declares it. */
async function leakingEstate() {
  const { kubernetes, minio, postgres, valkey, vault } = servers;
  const database = await postgres.newDatabase();
  const [role, issuer] = [await vault.newRole(database), await stubIssuer()];
  const old = { login: await role.issue(), key: issuer.issue() };
  const entry = await vault.newEntry({ key: old.login });
  const namespace = await kubernetes.newNamespace([
    bot,
    flags,
    prompts,
    kubeSecret('keys', { key: old.key }),
  ]);

  const langfuse = await stubLangfuse(RECORDS);
  const vectors = await newEmbeddings(database, RECORDS);
  const { Bucket, config: bucket } = await minio.newBucket();
  for (const { id, subject } of RECORDS) {
    await valkey.client.set(`session:${subject}:${id}`, 'A reply.');
    await minio.client.putObject({ Bucket, Key: 'daily.csv', Body: `${subject},${id}` });
  }

  const { cluster } = namespace;
  const connectors = {
    flag: { type: 'kubernetes-flag', configMap: 'flags', deployment: 'bot', ...cluster },
    scale: { type: 'kubernetes-scale', deployment: 'bot', ...cluster },
    logins: { ...role.config, postgres: withoutLogin(database) },
    login: entry,
    payments: issuer.config,
    key: { type: 'kubernetes-secret', secret: 'keys', key: 'key', restart: ['bot'], ...cluster },
    prompts: { type: 'kubernetes-prompts', configMap: 'prompts', ...cluster },
    platform: langfuse.config,
    cache: {
      type: 'redis',
      url: secret(valkey.url),
      keys: ['session:$(subject):*', 'session:$(recipient):*'],
    },
    vectors: vectors.config,
    bucket,
    exports: { type: 'folder', path: 'exports' },
    snapshots: { type: 'backups', keptFor: '30d' },
  };
  const agent = {
    replicas: 2,
    input: { customer: 'pseudonym' },
    switches: ['flag', 'scale'],
    credentials: [
      { issuer: 'logins', secret: 'login' },
      { issuer: 'payments', secret: 'key' },
    ],
    prompt: { connector: 'prompts', name: 'support' },
    stores: ['platform', 'cache', 'vectors', 'bucket', 'exports', 'snapshots'],
  };
  const root = folderWith({
    'firebreak.yaml': stringify({ agents: { bot: agent }, connectors }),
    ...Object.fromEntries(RECORDS.map(({ id, subject }) => [`exports/${id}`, subject])),
  });
  return { root, database, role, issuer, old, entry, namespace, langfuse, vectors, Bucket };
}

/** Does a node's job: keeps one guard running for each pod, on the prompt that was live when the pod began. */
function runPods(namespace, options) {
  const guards = new Map();
  const ended = new AbortController();
  async function keepUp() {
    while (!ended.signal.aborted) {
      const names = (await namespace.pods()).map(({ metadata }) => metadata.name);
      for (const name of names.filter((one) => !guards.has(one))) {
        const version = (await namespace.read(prompts)).data['support.production'].trim();
        guards.set(name, createGuard(options));
        guards.get(name).reportPrompt(version);
      }
      for (const [name, guard] of guards)
        if (!names.includes(name) && guards.delete(name)) await guard.close();
      await sleep(200);
    }
    for (const guard of guards.values()) await guard.close();
  }
  const running = keepUp();
  onTestFinished(() => {
    ended.abort();
    return running;
  });
  return guards;
}

test('the data-leak runbook halts, rotates, restores, purges and resumes on every real server at once', async () => {
  const { root, database, role, issuer, old, entry, namespace, langfuse, vectors, Bucket } =
    await leakingEstate();
  const { minio, valkey, vault } = servers;
  const checked = await firebreak(root, ['check', '--live']);
  expect(checked).toMatchObject({ code: 0, stderr: expect.not.stringContaining('Error') });
  expect(checked.stdout.match(/^✓ \w+ {2}/gm)).toHaveLength(12);

  const server = await serve(root);
  const address = { url: server.url, token: await server.tokenFor('bot', 'agent') };
  const guards = runPods(namespace, { agent: 'bot', project: root, server: address });
  await expect.poll(async () => (await server.api('agents/bot')).replicas, PATIENCE).toHaveLength(2);
  const [guard] = guards.values();
  for (const customer of [SUBJECT, BYSTANDER]) await guard.run({ input: { customer } }, async () => {});
  const traces = async () => (await server.api('traces?purpose=incident')).traces;
  await expect.poll(traces, PATIENCE).toHaveLength(2);

  const inputs = ['agent=bot', `subject=${SUBJECT}`, `recipient=${RECIPIENT}`].flatMap((input) => [
    '--input',
    input,
  ]);
  const { id } = (
    await firebreak(root, ['run', 'data-leak', ...inputs, '--since', '1h', '--detach', '--json'])
  ).json();

  expect((await server.reaches(id, 'halt', 'verified')).proof).toContain('its pods are gone');
  expect(await namespace.pods()).toEqual([]);
  expect((await namespace.read(flags)).data.halted).toBe('true');

  await server.reaches(id, 'rotate', 'verified');
  const logIn = (credential: string) => {
    const { username, password } = JSON.parse(credential);
    return query(withoutLogin(database).replace('//', `//${username}:${password}@`), 'select 1 as one');
  };
  const login = (await vault.api(`secret/data/${entry.path}`)).data.data.key;
  await expect(logIn(old.login)).rejects.toThrow('password authentication failed');
  expect(await logIn(login)).toEqual([{ one: 1 }]);
  expect(await role.leases()).toHaveLength(1);
  const key = atob((await namespace.read(kubeSecret('keys', {}))).data.key);
  expect([issuer.accepts(old.key), issuer.accepts(key)]).toEqual([false, true]);

  expect((await server.reaches(id, 'restore', 'unverified')).proof).toContain('0 replicas reported it');

  await server.reaches(id, 'purge', 'waiting');
  expect(await vectors.left()).toHaveLength(3);
  expect(await server.decide(id, 'purge', 'approve')).toMatchObject({ status: 200 });
  await server.reaches(id, 'purge', 'unverified');
  const receipt = async () => {
    const [{ stores }] = (await server.api(`incidents/${id}/receipts`)).receipts;
    return Object.fromEntries(stores.map(({ name, state }) => [name, state]));
  };
  const gone = { firebreak: 'gone', cache: 'gone', vectors: 'gone', bucket: 'gone', exports: 'gone' };
  await expect
    .poll(receipt, PATIENCE)
    .toMatchObject({ ...gone, platform: 'pending', snapshots: 'awaiting-expiry' });
  langfuse.settle();
  await expect.poll(receipt, PATIENCE).toMatchObject({ platform: 'gone', snapshots: 'awaiting-expiry' });

  expect([langfuse.left(), await vectors.left(), readdirSync(join(root, 'exports'))]).toEqual([
    ['kept'],
    ['kept'],
    ['kept'],
  ]);
  expect(await valkey.client.keys('*')).toEqual([`session:${BYSTANDER}:kept`]);
  expect((await minio.client.listObjectVersions({ Bucket })).Versions).toMatchObject([
    { Size: `${BYSTANDER},kept`.length },
  ]);
  expect(await traces()).toHaveLength(1);

  await server.reaches(id, 'resume', 'waiting');
  await server.decide(id, 'resume', 'approve');
  await server.reaches(id, 'resume', 'verified');
  await expect.poll(namespace.pods, PATIENCE).toHaveLength(2);
  expect((await namespace.read(flags)).data.halted).toBe('false');
  expect((await server.reaches(id, 'restore', 'verified')).proof).toContain('Version 1 is live');

  const secrets = [old.key, key, JSON.parse(old.login).password, JSON.parse(login).password];
  expect(filesHolding(join(root, '.firebreak'), secrets)).toEqual([]);
  expect(secrets.filter((one) => JSON.stringify([server.output, checked]).includes(one))).toEqual([]);
});
