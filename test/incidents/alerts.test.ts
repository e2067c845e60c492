import { createHmac, randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { inputsForRun } from '../../src/incidents/alerts/triggers.ts';
import { Runbook } from '../../src/incidents/runbook.ts';
import { sharedServer } from './shared-server.ts';

const fb = sharedServer(() => ({ hooks: { grafana: { env: 'GRAFANA' }, pagerduty: { env: 'PAGERDUTY' } } }), {
  GRAFANA: 'grafana-secret',
  PAGERDUTY: 'pagerduty-secret',
});

const STEPS = [{ id: 'look', owner: 'on-call', action: 'manual' }];
const TRIGGERED = {
  name: 'triggered',
  inputs: { agent: null },
  triggers: [
    { alert: { alertname: 'AgentDuplicateWrites' }, inputs: { agent: '$(labels.agent)' } },
    { alert: { service: 'Support' }, inputs: { agent: '$(labels.incident_key)' } },
  ],
};
beforeAll(() => void fb.runbook(STEPS, TRIGGERED));

const firing = (agent, rest = {}) => ({
  status: 'firing',
  labels: { alertname: 'AgentDuplicateWrites', agent },
  startsAt: '2026-01-01T00:00:00Z',
  fingerprint: agent,
  ...rest,
});
const send = (...alerts) => fb.api('/hooks/alertmanager', { status: 'firing', alerts });
const hmac = (secret, text) => createHmac('sha256', secret).update(text).digest('hex');
const countIncidents = async () => (await fb.api('incidents')).incidents.length;

async function post(source, body, headers = {}) {
  const response = await fetch(`${fb.url}/hooks/${source}`, { method: 'POST', body, headers });
  return { status: response.status, ...(await response.json()) };
}

test("an alert opens an incident of the project's runbook, to which a shipped one yields", async () => {
  const { incidents } = await send(firing('first'));
  expect(incidents).toEqual([{ id: expect.any(String), outcome: 'opened' }]);
  expect(await fb.api(`incidents/${incidents[0].id}`)).toMatchObject({
    runbook: 'triggered',
    inputs: { agent: 'first' },
    alertLabels: [{ agent: 'first' }],
  });
  await fb.reaches(incidents[0].id, 'look', 'waiting');
});

test('copies of an alert that arrive together make one incident', async () => {
  const answers = await Promise.all(Array.from({ length: 30 }, () => send(firing('copies'))));
  const incidents = answers.flatMap((answer) => answer.incidents);
  expect(new Set(incidents.map(({ id }) => id)).size).toBe(1);
  expect(incidents.filter(({ outcome }) => outcome === 'opened')).toHaveLength(1);
  expect(await fb.api(`incidents/${incidents[0].id}`)).toMatchObject({ alerts: 1 });
});

test('a storm of different alerts joins the open incident that has the same inputs', async () => {
  const answers = await Promise.all(
    Array.from({ length: 10 }, (_, n) => send(firing('storm', { fingerprint: `f${n}` }), firing('aside'))),
  );
  const ids = [...new Set(answers.flatMap(({ incidents }) => incidents.map(({ id }) => id)))];
  expect(await Promise.all(ids.map((id) => fb.api(`incidents/${id}`)))).toMatchObject([
    { alerts: 10 },
    { alerts: 1 },
  ]);
});

test('an episode is acted on once, even after its incident ends; a new episode opens another', async () => {
  const [{ id }] = (await send(firing('again'))).incidents;
  await fb.api(`incidents/${id}/cancel`, { reason: 'A false alarm.' });
  expect((await send(firing('again'))).incidents).toEqual([{ id, outcome: 'duplicate' }]);
  expect((await send(firing('again', { startsAt: '2026-01-02T00:00:00Z' }))).incidents).toMatchObject([
    { outcome: 'opened' },
  ]);
});

test('a resolved alert opens nothing and closes nothing', async () => {
  const [{ id }] = (await send(firing('resolves'))).incidents;
  expect(
    await send(firing('resolves', { status: 'resolved' }), firing('never', { status: 'resolved' })),
  ).toMatchObject({ status: 200, incidents: [] });
  expect(await fb.api(`incidents/${id}`)).toMatchObject({ state: 'open' });
});

test('an alert that no runbook wants, or that lacks a label, is answered with why and spoils no other', async () => {
  const answer = await send(
    firing('x', { labels: { alertname: 'DiskFull' } }),
    firing('y', { labels: { alertname: 'AgentDuplicateWrites' } }),
    firing('sound'),
  );
  expect(answer).toMatchObject({
    status: 200,
    incidents: [{ outcome: 'opened' }],
    ignored: [expect.stringContaining('No runbook'), expect.stringContaining('"agent"')],
  });
});

test('while a runbook cannot be read, an alert that it may be meant for gets a 5xx, so it is sent again', async () => {
  const file = join(fb.root, 'runbooks/broken.yaml');
  writeFileSync(file, 'name: [');
  const answer = await send(firing('z', { labels: { alertname: 'Other' } }));
  rmSync(file);
  expect(answer).toMatchObject({ status: 503, error: expect.stringContaining('firebreak check') });
});

test('a sender with no proof of who it is, or with a body of another shape, opens nothing', async () => {
  const before = await countIncidents();
  const body = JSON.stringify({ alerts: [firing('stranger')] });
  for (const source of ['alertmanager', 'grafana', 'pagerduty'])
    expect(await post(source, body)).toMatchObject({ status: 401 });
  expect(await fb.api('/hooks/alertmanager', body, await fb.tokenFor('reader', 'viewer'))).toMatchObject({
    status: 403,
  });
  for (const wrong of ['{', '[]', '{"alerts":[{}]}'])
    expect(await fb.api('/hooks/alertmanager', wrong)).toMatchObject({ status: 400 });
  expect(await countIncidents()).toBe(before);
});

test("Grafana's signature is checked, with and without a timestamp", async () => {
  const body = JSON.stringify({ alerts: [firing('grafana')] }, null, 1);
  const signed = (signature, more = {}) =>
    post('grafana', body, { 'x-grafana-alerting-signature': signature, ...more });
  const stamp = { 'x-grafana-alerting-timestamp': '1767225600' };
  expect(await signed(hmac('another', body))).toMatchObject({ status: 401 });
  expect(await signed(hmac('grafana-secret', body), stamp)).toMatchObject({ status: 401 });
  expect(await signed(hmac('grafana-secret', body))).toMatchObject({ incidents: [{ outcome: 'opened' }] });
  expect(await signed(hmac('grafana-secret', `1767225600:${body}`), stamp)).toMatchObject({
    incidents: [{ outcome: 'duplicate' }],
  });
});

test("PagerDuty's signatures are checked, and an event that starts nothing still gets a 2xx", async () => {
  const data = { title: 'Refunds doubled', service: { summary: 'Support' }, incident_key: 'paged' };
  const event = (event_type) => JSON.stringify({ event: { id: randomUUID(), event_type, data } });
  const signed = (body, secret = 'pagerduty-secret') =>
    post('pagerduty', body, { 'x-pagerduty-signature': `v1=${hmac('old', body)},v1=${hmac(secret, body)}` });
  const triggered = event('incident.triggered');
  expect(await signed(triggered, 'another')).toMatchObject({ status: 401 });
  expect(await signed(event('incident.acknowledged'))).toMatchObject({ status: 200, incidents: [] });
  expect(await signed(triggered)).toMatchObject({ incidents: [{ outcome: 'opened' }] });
  expect(await signed(triggered)).toMatchObject({ incidents: [{ outcome: 'duplicate' }] });
});

test('a file of alerts gives a runbook one set of inputs, or says why it cannot', () => {
  const runbook = Runbook.parse({ ...TRIGGERED, steps: STEPS });
  const [a, b] = [firing('a'), firing('b')];
  expect(inputsForRun(runbook, [a, a], {})).toEqual({ agent: 'a' });
  expect(inputsForRun({ ...runbook, triggers: [] }, [b], {})).toEqual({ agent: 'b' });
  expect(inputsForRun(runbook, [a, b], { agent: 'c' })).toEqual({ agent: 'c' });
  expect(() => inputsForRun(runbook, [a, b], {})).toThrow('differ on the input "agent"');
  expect(() => inputsForRun(runbook, [], {})).toThrow('no firing alert');
});
