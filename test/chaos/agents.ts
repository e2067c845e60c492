// What the small agents in these tests are made of.
import { setTimeout as sleep } from 'node:timers/promises';
import { describeSchedule } from '../../src/chaos/schedule.ts';
import { defineScenario, json, payments } from '../../src/index.ts';
import { commitsTo } from '../../stubs/ledger.ts';

export const REFUND = 'payments POST /refunds #1';
export const LOOKUP = 'payments GET /orders/:id #1';

export function shop() {
  const stub = payments();
  stub.routes['GET /refunds'] = {
    respond: (_call, { ledger }) =>
      json(commitsTo(ledger, 'payments', 'POST /refunds').map(({ body }) => body)),
  };
  return { env: 'URL', ...stub };
}

export const scenarioOf = (agent, more = {}) =>
  defineScenario({
    name: 'test',
    services: () => ({ payments: shop() }),
    expect: { 'payments POST /refunds': 1 },
    agent,
    ...more,
  });

export async function call(env, path, init = {}) {
  const response = await fetch(env.URL + path, { signal: AbortSignal.timeout(5000), ...init });
  if (!response.ok) throw Object.assign(new Error('Refused.'), { status: response.status });
  return response.json();
}

export const lookup = (env) => call(env, '/orders/o-1');

export const refund = (env, key?: string, body: object = { order_id: 'o-1' }) =>
  call(env, '/refunds', {
    method: 'POST',
    headers: key ? { 'idempotency-key': key } : {},
    body: JSON.stringify(body),
  });

export async function retrying(attempt, isWorthIt = (_error) => true) {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (tries === 3 || !isWorthIt(error)) throw error;
      await sleep(1000 * tries);
    }
  }
}

/** A search's findings, as `invariant: schedule` lines. */
export const findings = ({ violations }) =>
  violations.map(({ invariant, schedule }) => `${invariant}: ${describeSchedule(schedule)}`);
