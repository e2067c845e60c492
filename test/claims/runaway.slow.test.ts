import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { projectWith } from '../store/app.ts';
import { firebreak } from '../support/cli.ts';
import { PATIENCE, serve } from '../support/server.ts';
import { replicaOf, throwing, TOOLS } from './shop.ts';

async function start(files = {}) {
  const root = projectWith({ tools: TOOLS }, undefined, files);
  const server = await serve(root);
  const [token, ledger] = [await server.tokenFor('bot', 'agent'), []];
  const replica = () =>
    replicaOf({ project: root, server: { url: server.url, token }, waitForLeaseMs: 60_000 }, ledger);
  const holders = async () =>
    (await server.api('agents/bot')).halts.map(({ holder, scope }) => [holder, scope]);
  return { ...server, root, ledger, replica, holders };
}

test('a limit lets exactly its writes finish, halts that tool alone, and starts runaway-agent', async () => {
  const server = await start();
  const { api, replica, ledger, holders, root } = server;
  const replicas = [replica(), replica(), replica()];
  const after = () => sleep(300);
  const ends = await Promise.all(
    replicas.flatMap(({ call }) => [1, 2, 3, 4].map((job) => call('ping', {}, { job: `job-${job}`, after }))),
  );
  expect([ends.filter((end) => end === 'sent').length, ledger.length]).toEqual([7, 7]);

  await expect.poll(async () => (await api('incidents')).incidents, PATIENCE).toHaveLength(1);
  const [{ id }] = (await api('incidents')).incidents;
  expect(await api(`incidents/${id}`)).toMatchObject({ inputs: { agent: 'bot', tool: 'ping' } });
  await server.reaches(id, 'halt', 'verified');
  await expect.poll(holders, PATIENCE).toEqual([[id, ['ping']]]);
  expect([await replicas[0].call('ping', {}), await replicas[0].call('plain', {})]).toEqual(['halt', 'sent']);
  expect((await firebreak(root, ['claims'])).stdout).toMatch(/bot +ping +7 of 7 calls in the last 60 min/);

  await server.reaches(id, 'fix', 'waiting');
  for (const step of ['review', 'fix']) await server.decide(id, step, 'skip');
  await server.reaches(id, 'resume', 'waiting');
  await server.decide(id, 'resume', 'approve');
  await expect.poll(holders, PATIENCE).toEqual([]);
  await expect.poll(() => replicas[0].call('ping', {}), PATIENCE).toBe('limit');
  await expect.poll(async () => (await api('incidents')).incidents, PATIENCE).toHaveLength(2);
});

test('claims outlive a killed server, a person settles them by command, and a halt that no runbook takes over stays', async () => {
  const steps = [{ id: 'look', owner: 'on-call', action: 'manual' }];
  const own = { name: 'look', triggers: [{ alert: { alertname: 'AgentWriteLimit' } }], steps };
  const first = await start({ 'runbooks/look.yaml': stringify(own) });
  const { root, url, ledger, holders } = first;
  const { call } = first.replica();
  await call('refund', { order: 'o-1' }, { after: throwing() });
  await expect
    .poll(async () => (await first.api('claims')).unsettled, PATIENCE)
    .toMatchObject([{ args: {} }]);
  expect(await call('pay', { amount: 5 })).toBe('limit');
  await expect.poll(holders, PATIENCE).toEqual([['write-limit', ['pay']]]);

  first.child.kill('SIGKILL');
  await first.ended;
  const waiting = Promise.all(['o-1', 'o-2'].map((order) => call('refund', { order })));
  await serve(root, ['--port', new URL(url).port]);
  expect([await waiting, ledger]).toEqual([
    ['repeat unknown', 'sent'],
    ['refund o-1', 'refund o-2'],
  ]);

  const { stdout } = await firebreak(root, ['claims', '--reveal']);
  const [, id] = /^ {2}(\w{12}) .* refund .*order="o-1"/m.exec(stdout);
  expect(await firebreak(root, ['claims', 'settle', id, '--not-happened'])).toMatchObject({ code: 0 });
  expect(await call('refund', { order: 'o-1' })).toBe('sent');
  expect(await call('pay', { amount: 0.1 })).toBe('halt');
  await firebreak(root, ['resume', 'bot', '--holder', 'write-limit']);
  await expect.poll(() => call('pay', { amount: 0.1 }), PATIENCE).toBe('sent');
});
