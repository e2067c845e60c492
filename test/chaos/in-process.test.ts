import { setupServer } from 'msw/node';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openaiRefund } from '../../scenarios/openai-refund.ts';
import { defineScenario, explore, payments, toHandler } from '../../src/index.ts';

const refund = (origin, key?: string, order = 'o-1') =>
  fetch(`${origin}/refunds`, {
    method: 'POST',
    headers: key ? { 'idempotency-key': key } : {},
    body: JSON.stringify({ order_id: order }),
  });

const scenarioOf = (agent) =>
  defineScenario({
    name: 'test',
    services: () => ({ payments: { env: 'URL', ...payments() } }),
    expect: { 'payments POST /refunds': 1 },
    faults: ['timeout'],
    agent,
  });

describe.each(['msw', 'nock'] as const)('under %s', (transport) => {
  test('a key made from the tool call id is caught, and shrunk to one lost reply', async () => {
    const { violations } = await explore(openaiRefund('call', transport));
    expect(violations).toMatchObject([
      {
        invariant: 'no-repeated-write',
        schedule: [{ fault: 'lost-reply', site: 'payments POST /refunds #1' }],
      },
    ]);
  });

  test("a key made from the order passes every single fault, and fast-check's longer schedules", async () => {
    const singles = await explore(openaiRefund('order', transport), { maxFaults: 1 });
    const drawn = await explore(openaiRefund('order', transport), { maxFaults: 1, runs: 25, seed: 7 });
    expect(drawn).toMatchObject({
      verdict: 'pass',
      runs: singles.runs + 25,
      faults: ['timeout', 'pod-replace', 'lost-reply'],
    });
  });
});

test('an agent that claims success after a timeout has lost a write', async () => {
  const { violations } = await explore(scenarioOf((env) => refund(env.URL).catch(() => {})));
  expect(violations).toMatchObject([{ invariant: 'no-lost-write', schedule: [{ fault: 'timeout' }] }]);
});

test('fast-check finds a failure past the exhaustive bound, and shrinks it', async () => {
  const scenario = scenarioOf(async (env) => {
    let failures = 0;
    for (const order of ['a', 'b', 'c', 'd'])
      await fetch(`${env.URL}/orders/${order}`).catch(() => failures++);
    await refund(env.URL);
    if (failures >= 3) await refund(env.URL);
  });
  expect((await explore(scenario, { maxFaults: 1 })).verdict).toBe('pass');
  const { violations } = await explore(scenario, { maxFaults: 1, runs: 100, seed: 1 });
  expect(violations[0].schedule).toHaveLength(3);
});

test("a stub works as a handler in the user's own MSW server, idempotency included", async () => {
  const ledger = [];
  const server = setupServer(toHandler('http://payments.invalid', payments(), ledger));
  server.listen({ onUnhandledRequest: 'error' });
  onTestFinished(() => server.close());
  const statuses = [];
  for (const order of ['o-1', 'o-1', 'o-2'])
    statuses.push((await refund('http://payments.invalid', 'k', order)).status);
  expect(statuses).toEqual([200, 200, 422]);
  expect(ledger).toHaveLength(1);
});
