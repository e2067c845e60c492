import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { firebreak } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';
import { serve } from '../support/server.ts';
import { SAMPLES } from './folder.ts';

const sample = (name) => join(SAMPLES, 'alerts', `${name}.json`);

const RUNBOOK = `
name: stop-mailer
inputs:
  agent: { description: Which agent misbehaves }
triggers:
  - alert: { alertname: AgentDuplicateWrites }
    inputs: { agent: $(labels.agent) }
  - alert: { alertname: TestAlert }
    inputs: { agent: $(labels.instance) }
steps:
  - id: drain
    owner: on-call
    action: command
    approval: owner
    with:
      run: [touch, $(inputs.agent)]
      verify: [test, -e, $(inputs.agent)]
`;

const project = () =>
  folderWith({
    'firebreak.yaml': 'hooks: { grafana: { file: secret }, pagerduty: { file: secret } }',
    secret: 'signing-secret',
    'runbooks/stop-mailer.yaml': RUNBOOK,
  });

test("a user's runbook runs from Alertmanager's body, and is listed, shown and approved", async () => {
  const root = project();
  const server = await serve(root);
  const json = async (...args) => (await firebreak(root, [...args, '--json'])).json();
  const { id } = await json('run', 'stop-mailer', '--alert', sample('alertmanager-firing'), '--detach');
  await server.reaches(id, 'drain', 'waiting');
  expect(await json('incident', 'list')).toMatchObject({ incidents: [{ id, state: 'open' }] });
  await json('incident', 'approve', id, '--reason', 'It is the right agent.');
  await server.reaches(id, 'drain', 'verified');
  expect(await json('incident', 'show', id)).toMatchObject({
    inputs: { agent: 'support-bot' },
    steps: [{ id: 'drain', owner: 'on-call', state: 'verified' }],
  });
  expect(await json('run', 'stop-mailer', '--alert', sample('alertmanager-resolved'))).toEqual({
    error: expect.stringContaining('no firing alert'),
  });
});

test("each sender's real bodies open, join or leave alone what they should", async () => {
  const server = await serve(project());
  const send = async (name) =>
    (await server.api('/hooks/alertmanager', readFileSync(sample(name), 'utf8'))).incidents;
  const [{ id }, ...others] = await send('alertmanager-firing');
  expect(others).toEqual([]);
  for (const name of ['firing', 'mixed-status', 'truncated'])
    expect(await send(`alertmanager-${name}`)).toEqual([{ id, outcome: 'duplicate' }]);
  expect(await send('alertmanager-resolved')).toEqual([]);
  expect(await send('alertmanager-refire')).toEqual([{ id, outcome: 'joined' }]);
  expect(await server.api(`incidents/${id}`)).toMatchObject({ state: 'open', alerts: 3 });

  async function signed(source, name, header, prefix = '') {
    const body = readFileSync(sample(name));
    const headers = { [header]: prefix + createHmac('sha256', 'signing-secret').update(body).digest('hex') };
    return (await fetch(`${server.url}/hooks/${source}`, { method: 'POST', body, headers })).json();
  }
  expect(await signed('grafana', 'grafana-12-test-alert', 'x-grafana-alerting-signature')).toMatchObject({
    incidents: [{ outcome: 'opened' }],
  });
  expect(await signed('pagerduty', 'pagerduty-v3-priority-updated', 'x-pagerduty-signature', 'v1=')).toEqual({
    incidents: [],
    ignored: [],
  });
});
