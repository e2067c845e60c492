import { expect, test } from 'vitest';
import { LOCAL_ADMIN } from '../../src/roles.ts';
import { openApp, projectWith } from '../store/app.ts';
import { filesHolding } from '../support/folder.ts';

const fired = {
  alert_cycle_key: 'cycle-1',
  alert_transition: 'Triggered',
  alert_id: '1234',
  alert_scope: 'env:prod, agent:bot',
  tags: 'monitor,agent:other,alertname:AgentDuplicateWrites',
};

test("a Datadog monitor's tags and scope are labels, and one cycle is acted on once", async () => {
  const { api } = await openApp();
  for (const alert_transition of ['Warn', 'Recovered', 'No Data'])
    expect((await api('POST /hooks/datadog', { ...fired, alert_transition })).incidents).toEqual([]);
  const [{ id }] = (await api('POST /hooks/datadog', fired)).incidents;
  expect(await api(`GET incidents/${id}`)).toMatchObject({
    runbook: 'repeated-writes',
    inputs: { agent: 'bot' },
  });
  expect(
    (await api('POST /hooks/datadog', { ...fired, alert_transition: 'Re-Triggered' })).incidents,
  ).toEqual([{ id, outcome: 'duplicate' }]);
  expect(await api('POST /hooks/datadog', { id: '1', title: "Datadog's default payload" })).toMatchObject({
    status: 400,
    error: expect.stringContaining('alert_cycle_key is required'),
  });
});

test("a runbook maps any sender's JSON by path, and no value that it does not name is stored", async () => {
  const runbook = {
    name: 'mapped',
    inputs: { customer: {} },
    triggers: [{ alert: { 'rule.state': 'firing' }, inputs: { customer: '$(labels.hits.0.customer)' } }],
    steps: [{ id: 'look', owner: 'on-call', action: 'manual' }],
  };
  const root = projectWith({}, undefined, { 'runbooks/mapped.yaml': JSON.stringify(runbook) });
  const { app, api } = await openApp({}, undefined, root);
  async function send(state, headers = {}) {
    const body = `{"rule":{"state":"${state}"},"hits":[{"customer":9007199254740993,"text":"sk-live-payload"}]}`;
    const response = await app.request(
      '/hooks/json',
      { method: 'POST', body, headers },
      { caller: LOCAL_ADMIN },
    );
    return (await response.json()).incidents;
  }
  expect(await send('resolved')).toEqual([]);
  const [{ id }] = await send('firing', { 'idempotency-key': 'a' });
  expect((await api(`GET incidents/${id}`)).inputs).toEqual({ customer: '9007199254740993' });
  expect(filesHolding(root, ['sk-live-payload'])).toEqual([]);

  await api(`POST incidents/${id}/cancel`, { reason: 'Over.' });
  expect(await send('firing', { 'idempotency-key': 'a' })).toEqual([{ id, outcome: 'duplicate' }]);
  expect(await send('firing')).toMatchObject([{ outcome: 'opened' }]);
});
