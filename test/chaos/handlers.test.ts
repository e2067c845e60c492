import { getResponse, http, HttpResponse, passthrough } from 'msw';
import { expect, test } from 'vitest';
import { explore, fromHandlers, payments, toHandler } from '../../src/index.ts';
import { call, findings, lookup, REFUND, refund, retrying, scenarioOf } from './agents.ts';

const URL = 'https://payments.invalid';
const HANDLERS = [
  http.get(`${URL}/orders/:id`, ({ params }) => HttpResponse.json(params)),
  http.post('/search', () => HttpResponse.json([])),
  http.post('*/refunds', async ({ request }) => HttpResponse.json(await request.json(), { status: 201 })),
  http.post('https://other.invalid/mail', () => HttpResponse.json({})),
];
const MARKS = {
  writes: { 'POST /refunds': ['body.order_id'] },
  reads: ['POST /search'],
  idempotency: 'ietf',
};

function scenarioWith(key, handlers = HANDLERS) {
  const agent = async () => {
    expect(await lookup({ URL })).toEqual({ id: 'o-1' });
    await retrying(() => call({ URL }, '/search', { method: 'POST' }));
    await retrying(() => refund({ URL }, key));
  };
  return scenarioOf(agent, { services: () => ({ payments: fromHandlers(URL, handlers, MARKS) }) });
}

test("a user's MSW handlers are searched, and only the writes among them count", async () => {
  expect(findings(await explore(scenarioWith(undefined)))).toEqual([
    `no-repeated-write: lost-reply at ${REFUND}`,
  ]);
  expect((await explore(scenarioWith('k'), { maxFaults: 1, runs: 0 })).verdict).toBe('pass');
});

test('a mark that names no handler is refused', () => {
  expect(() => fromHandlers(URL, HANDLERS, { reads: ['POST /serch'] })).toThrow(
    'Did you mean "POST /search"?',
  );
});

test('a handler that would pass a call through fails the search', async () => {
  const handlers = [http.post('/refunds', () => passthrough()), ...HANDLERS];
  await expect(explore(scenarioWith('k', handlers))).rejects.toThrow('POST /refunds gave no reply');
});

test("a stub serves as an MSW handler in a user's own tests, and keeps its ledger", async () => {
  const ledger = [];
  const request = new Request(`${URL}/refunds`, { method: 'POST', body: '{"order_id":"o-1"}' });
  const response = await getResponse([toHandler(URL, payments(), ledger)], request);
  expect(await response.json()).toMatchObject({ status: 'succeeded' });
  expect(ledger).toMatchObject([{ identity: 'order_id o-1' }]);
});
