import { expect, test } from 'vitest';
import { HOUR, openApp } from '../store/app.ts';

async function scrape(app) {
  const response = await app.request('/metrics');
  expect(response.status).toBe(200);
  const samples = [...(await response.text()).matchAll(/^(\w.*) (\S+)$/gm)];
  return Object.fromEntries(samples.map(([, series, value]) => [series, Number(value)]));
}

test('the gauges follow incidents, waiting steps, halts and replicas', async () => {
  const { app, api, open, store } = await openApp({ agents: { bot: { replicas: 3, leaseFor: '60s' } } });
  const quiet = {
    firebreak_store_up: 1,
    firebreak_incidents_open: 0,
    'firebreak_steps_waiting{team="on-call"}': 0,
    'firebreak_steps_longest_wait_seconds{team="on-call"}': 0,
    'firebreak_agents_halted{agent="bot"}': 0,
    'firebreak_replicas_live{agent="bot"}': 0,
    'firebreak_replicas_expected{agent="bot"}': 3,
    process_resident_memory_bytes: expect.any(Number),
  };
  expect(await scrape(app)).toMatchObject(quiet);

  const id = await open({ agent: 'bot', subject: 'c-1' });
  const [step] = (await api(`GET incidents/${id}`)).steps;
  const asked = { state: 'waiting', owner: 'on-call', asked_at: Date.now() - HOUR };
  await store.updateTable('steps').set(asked).where('id', '=', step.id).execute();
  await api('POST agents/bot/halt');
  for (const replica of ['a', 'b']) await api('POST leases', { agent: 'bot', replica, epoch: null });
  const busy = await scrape(app);
  expect(busy).toMatchObject({
    firebreak_incidents_open: 1,
    'firebreak_steps_waiting{team="on-call"}': 1,
    'firebreak_steps_waiting{team="security"}': 0,
    'firebreak_agents_halted{agent="bot"}': 1,
    'firebreak_replicas_live{agent="bot"}': 2,
  });
  expect(Math.floor(busy['firebreak_steps_longest_wait_seconds{team="on-call"}'] / 3600)).toBe(1);

  await api(`POST incidents/${id}/cancel`, { reason: 'False alarm.' });
  await api('POST agents/bot/resume');
  for (const replica of ['a', 'b'])
    await api('POST leases', { agent: 'bot', replica, epoch: 1, leaving: true });
  expect(await scrape(app)).toMatchObject(quiet);
});

test('requests are counted by route and status, and nothing that a caller typed is in a label', async () => {
  const { app, api } = await openApp();
  await api('GET incidents/typed-1');
  await api('GET incidents/typed-2?typed=3');
  await api('GET incidents/typed-4', undefined, '');
  await api('GET /typed-5');
  await api('POST typed-8', {});
  await api('POST leases', { agent: 'typed-6', replica: 'typed-7', epoch: null });
  await api('POST agents/typed-6/halt');

  const samples = await scrape(app);
  expect(samples).toMatchObject({
    'firebreak_http_requests_total{route="GET /api/v1/incidents/:id",status="404"}': 2,
    'firebreak_http_requests_total{route="GET /api/v1/incidents/:id",status="401"}': 1,
    'firebreak_http_requests_total{route="none",status="404"}': 1,
    'firebreak_agents_halted{agent="undeclared"}': 1,
  });
  expect(Object.keys(samples).join()).not.toContain('typed');
});

test('with the store down, a scrape says so and leaves out what it cannot know', async () => {
  const { app, store } = await openApp();
  expect(await scrape(app)).toHaveProperty('firebreak_incidents_open');
  await store.destroy();
  const samples = await scrape(app);
  expect(samples).toMatchObject({ firebreak_store_up: 0, process_cpu_seconds_total: expect.any(Number) });
  expect(samples).not.toHaveProperty('firebreak_incidents_open');
});
