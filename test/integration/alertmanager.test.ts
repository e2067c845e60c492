import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { startChild } from '../../src/pods/child.ts';
import { listen } from '../../src/pods/listen.ts';
import { findProgram } from '../../src/pods/programs.ts';
import { folderWith } from '../support/folder.ts';
import { PATIENCE, serve } from '../support/server.ts';

async function startAlertmanager(root, url, token) {
  const program = findProgram('prometheus-alertmanager', root) ?? findProgram('alertmanager', root);
  if (!program) throw new Error('Alertmanager is missing. Run `apt-get install prometheus-alertmanager`.');
  const webhook = {
    url: `${url}/hooks/alertmanager`,
    http_config: { authorization: { credentials: token } },
  };
  const route = {
    receiver: 'firebreak',
    group_by: ['...'],
    group_wait: '0s',
    group_interval: '1s',
    repeat_interval: '1s',
  };
  writeFileSync(
    join(root, 'alertmanager.yaml'),
    stringify({ route, receivers: [{ name: 'firebreak', webhook_configs: [webhook] }] }),
  );

  const probe = createServer();
  const address = `127.0.0.1:${await listen(probe, '127.0.0.1', 0)}`;
  await new Promise((closed) => probe.close(closed));
  const flags = [
    '--config.file=alertmanager.yaml',
    '--storage.path=alerts',
    `--web.listen-address=${address}`,
    '--cluster.listen-address=',
  ];
  const child = startChild([program, ...flags], { cwd: root });
  onTestFinished(() => child.stop('SIGKILL').then(() => {}));
  await expect.poll(async () => (await fetch(`http://${address}/-/ready`)).status, PATIENCE).toBe(200);

  return {
    async fire(...alerts) {
      const request = {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(alerts),
      };
      expect((await fetch(`http://${address}/api/v2/alerts`, request)).status).toBe(200);
    },
    async metric(name) {
      const text = await (await fetch(`http://${address}/metrics`)).text();
      return Number(new RegExp(`^alertmanager_${name}\\{integration="webhook"\\} (\\d+)`, 'm').exec(text)[1]);
    },
  };
}

test('a real Alertmanager opens one incident however often it repeats, and its alert outlasts a restart of serve', async () => {
  const root = folderWith({ 'firebreak.yaml': 'agents: { support-bot: {}, mail-bot: {} }' });
  const first = await serve(root);
  const alertmanager = await startAlertmanager(root, first.url, await first.tokenFor('alertmanager'));
  const alert = (agent, tool) => ({ labels: { alertname: 'AgentDuplicateWrites', agent, tool } });

  await alertmanager.fire(alert('support-bot', 'refund'), alert('support-bot', 'mail'));
  await expect.poll(() => alertmanager.metric('notifications_total'), PATIENCE).toBeGreaterThan(5);
  const { incidents } = await first.api('incidents');
  expect(incidents).toMatchObject([{ runbook: 'repeated-writes' }]);
  expect(await first.api(`incidents/${incidents[0].id}`)).toMatchObject({
    startedBy: 'alertmanager',
    alerts: 2,
    halts: ['support-bot'],
  });

  first.child.kill('SIGKILL');
  await first.ended;
  await alertmanager.fire(alert('mail-bot', 'mail'));
  await expect
    .poll(() => alertmanager.metric('notification_requests_failed_total'), PATIENCE)
    .toBeGreaterThan(0);
  const second = await serve(root, ['--port', new URL(first.url).port]);
  await expect.poll(async () => (await second.api('agents/mail-bot')).halts, PATIENCE).toHaveLength(1);
  expect((await second.api('incidents')).incidents).toHaveLength(2);
});
