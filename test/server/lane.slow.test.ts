import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { createGuard } from '../../src/guard/index.ts';
import { firebreak } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';
import { PATIENCE, serve } from '../support/server.ts';

/** On a signal, the server's main thread does nothing at all until a file appears. */
const FREEZE = `
const { existsSync, writeFileSync } = require('node:fs');
if (require('node:worker_threads').isMainThread) process.on('SIGUSR2', () => {
  writeFileSync('frozen', '');
  while (!existsSync('thaw')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
});`;

async function served() {
  const root = folderWith({
    'firebreak.yaml': 'agents: { bot: { leaseFor: 600ms } }\ntools: { refund: {} }',
    'freeze.cjs': FREEZE,
  });
  return {
    root,
    ...(await serve(root, ['--no-worker'], { NODE_OPTIONS: `--require ${join(root, 'freeze.cjs')}` })),
  };
}

test('with the main thread frozen and the record locked, a new guard writes on, and a halt is verified and audited', async () => {
  const { root, url, token, api, child } = await served();
  child.kill('SIGUSR2');
  await expect.poll(() => existsSync(join(root, 'frozen')), PATIENCE).toBe(true);
  onTestFinished(() => writeFileSync(join(root, 'thaw'), ''));
  const record = new Sqlite(join(root, '.firebreak/firebreak.db'), { timeout: 0 });
  onTestFinished(() => void record.close());
  record.exec('begin immediate');

  const guard = createGuard({ agent: 'bot', project: root, server: { url, token }, onWarning() {} });
  let paid = 0;
  const refund = guard.tool('refund', () => ++paid);
  const leases = new Sqlite(join(root, '.firebreak/leases.db'), { readonly: true });
  onTestFinished(() => void leases.close());
  // Five renewals outlast any one lease.
  await expect
    .poll(async () => (await refund({})) && leases.prepare('select beat from agents').pluck().get(), PATIENCE)
    .toBeGreaterThan(5);

  const waiting = api('incidents');
  expect(await api('/healthz')).toEqual({ status: 200, ok: true });
  expect((await firebreak(root, ['halt', 'bot', '--json'])).json()).toMatchObject({ state: 'verified' });
  const before = paid;
  await expect(refund({})).rejects.toMatchObject({ refusal: 'halt' });
  expect(paid).toBe(before);

  record.exec('commit');
  writeFileSync(join(root, 'thaw'), '');
  expect(await waiting).toMatchObject({ status: 200 });
  expect((await api('audit?action=agents.halt')).entries).toMatchObject([
    { actor: 'local-admin', object: 'bot' },
  ]);
  expect((await api('audit/verification')).problems).toEqual([]);
  expect(await (await fetch(`${url}/metrics`)).text()).toContain('route="POST /api/v1/leases",status="200"');
  await guard.close();
});

test('the lane passes on a refusal that comes before the body was read, and serve logs no sign-in link', async () => {
  const { url, api, output, child, ended } = await served();
  const refused = await fetch(`${url}/api/v1/session`, { method: 'POST', body: '['.repeat(2 ** 24) });
  expect([refused.status, await refused.text()]).toEqual([413, expect.stringContaining('16 KiB')]);
  expect(await api('incidents')).toMatchObject({ status: 200 });
  await expect.poll(() => output.stdout, PATIENCE).toContain('firebreak console');
  child.kill();
  await ended;
  expect(output.stdout + output.stderr).not.toContain('#sign-in');
});
