import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { json } from '../../stubs/stub.ts';
import { firebreak } from '../support/cli.ts';
import { filesHolding, folderWith } from '../support/folder.ts';
import { PATIENCE, serve } from '../support/server.ts';
import { configMap, deployment } from './kubernetes-objects.ts';
import { stubNamespace } from './kubernetes-stub.ts';
import { secret, serveStub } from './project.ts';

const bot = deployment('bot');
const flags = configMap('flags', {});
const stepOf = (id: string, action: string, more = {}) => ({
  id,
  action,
  owner: 'on-call',
  with: { agent: 'bot' },
  ...more,
});

async function haltableAgent() {
  const namespace = await stubNamespace([bot, flags]);
  const connectors = {
    flag: { type: 'kubernetes-flag', configMap: 'flags', deployment: 'bot', ...namespace.cluster },
    scale: { type: 'kubernetes-scale', deployment: 'bot', ...namespace.cluster },
  };
  const steps = [stepOf('halt', 'halt-tools'), stepOf('resume', 'resume-tools', { approval: 'owner' })];
  const root = folderWith({
    'firebreak.yaml': stringify({
      agents: { bot: { replicas: 2, switches: ['flag', 'scale'] } },
      connectors,
    }),
    'runbooks/stop.yaml': stringify({ name: 'stop', steps }),
  });
  const settings = async () => [
    (await namespace.read(bot)).spec.replicas,
    (await namespace.read(flags)).data.halted,
  ];
  return { namespace, root, settings, server: await serve(root) };
}

test('an agent with no guard is halted through Kubernetes, kept halted, and given back by its last holder', async () => {
  const { namespace, root, settings, server } = await haltableAgent();
  const id = await server.open('stop');
  expect((await server.reaches(id, 'halt', 'verified')).proof).toContain('its pods are gone');
  expect(await settings()).toEqual([0, 'true']);

  await namespace.patch(bot, { spec: { replicas: 3 } });
  await expect.poll(settings, PATIENCE).toEqual([0, 'true']);

  expect(await firebreak(root, ['halt', 'bot'])).toMatchObject({ code: 0 });
  await server.reaches(id, 'resume', 'waiting');
  await server.decide(id, 'resume', 'approve');
  await server.reaches(id, 'resume', 'unverified');
  expect(await settings()).toEqual([0, 'true']);

  namespace.hangUp();
  const cutOff = await firebreak(root, ['resume', 'bot']);
  expect(cutOff).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('The lease is released, and a switch is not'),
  });
  namespace.hangUp(false);
  expect(await firebreak(root, ['resume', 'bot'])).toMatchObject({ code: 0 });
  expect(await settings()).toEqual([2, undefined]);
});

test('while the cluster is unreachable the lease is halted all the same, and the switches follow later', async () => {
  const { namespace, settings, server } = await haltableAgent();
  namespace.hangUp();
  const id = await server.open('stop');
  await expect
    .poll(async () => (await server.step(id, 'halt')).proof, PATIENCE)
    .toContain('scale did not answer');
  expect((await server.api('agents/bot')).halts).toMatchObject([
    { holder: id, proof: { status: 'pending' } },
  ]);
  namespace.hangUp(false);
  await server.reaches(id, 'halt', 'verified');
  expect(await settings()).toEqual([0, 'true']);
});

test("a person's halt reaches a cluster that comes back, with nobody asking again", async () => {
  const { namespace, root, settings } = await haltableAgent();
  namespace.hangUp();
  expect((await firebreak(root, ['halt', 'bot'])).stderr).toContain('The server keeps trying.');
  namespace.hangUp(false);
  await expect.poll(settings, PATIENCE).toEqual([0, 'true']);
});

test('a halt of everything does not take a lapsed lease for a stopped replica', async () => {
  const server = await serve(
    folderWith({ 'firebreak.yaml': stringify({ agents: { bot: { leaseFor: '500ms' } } }) }),
  );
  await server.api('agents/bot/halt', { scope: 'all' });
  const lease = {
    agent: 'bot',
    replica: 'pod-1',
    mode: 'enforce',
    whenUnreachable: 'stop',
    epoch: null,
    writesInFlight: 0,
    leaving: false,
  };
  expect(await server.api('leases', lease, await server.tokenFor('bot', 'agent'))).toMatchObject({
    status: 200,
  });
  const proof = async () => (await server.api('agents/bot')).halts[0].proof.detail;
  await expect.poll(proof, PATIENCE).toContain('perhaps still running (pod-1)');
});

test('a long credential is rotated though the first answer is lost, and no third is minted', async () => {
  const old = `old-${'k'.repeat(3000)}`;
  const valid = new Set([old]);
  const minted = new Map();
  function mint({ headers: { 'idempotency-key': request } }) {
    if (minted.has(request)) return json({ key: minted.get(request) });
    minted.set(request, `new-${minted.size}`);
    valid.add(minted.get(request));
    return json({}, 504);
  }
  const { url } = await serveStub({
    routes: {
      'POST /mint': { respond: mint },
      'POST /revoke': { respond: ({ body }) => json(valid.delete(body.key)) },
      'GET /probe': {
        respond: ({ headers }) => json({}, valid.has(headers.authorization.slice(7)) ? 200 : 401),
      },
    },
  });
  const { file } = secret(old);
  const connectors = {
    issuer: {
      type: 'http-issuer',
      mint: `${url}/mint`,
      revoke: `${url}/revoke`,
      probe: `${url}/probe`,
      token: secret('t'),
    },
    key: { type: 'secret-file', path: file },
  };
  const root = folderWith({
    'firebreak.yaml': stringify({
      agents: { bot: { credentials: [{ issuer: 'issuer', secret: 'key' }] } },
      connectors,
    }),
    'runbooks/rotate.yaml': stringify({ name: 'rotate', steps: [stepOf('rotate', 'rotate-credentials')] }),
  });
  const server = await serve(root);
  await server.reaches(await server.open('rotate'), 'rotate', 'verified');
  expect([...valid]).toEqual(['new-0']);
  expect(readFileSync(file, 'utf8')).toBe('new-0\n');
  expect(filesHolding(root, [old.slice(0, 40), 'new-0'])).toEqual([]);
});
