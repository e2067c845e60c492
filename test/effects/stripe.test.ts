import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import qs from 'qs';
import { Stripe } from 'stripe';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { CHECKOUT } from '../support/folder.ts';
import { openRefunds, serveJson } from './payments.ts';

const KEY = 'a-key-for-this-test';

/** What Stripe's API does with the calls of the example, and each request as method, path and parameters. */
async function openStripe() {
  const objects = { payment_intents: [], refunds: [] };
  const requests = [];
  const url = await serveJson(({ method, url: { pathname, search }, headers, body }) => {
    if (headers.authorization !== `Bearer ${KEY}`) return [401, { error: {} }];
    if (body && !headers['content-type'].startsWith('application/x-www-form-urlencoded'))
      return [400, { error: {} }];
    const params = qs.parse(body || search.slice(1));
    requests.push({ method, pathname, params });
    const [, , kind, id, verb] = pathname.split('/');
    const all = objects[kind];
    const object = all.find((one) => one.id === id);
    if (verb === 'cancel')
      return object.status === 'requires_action'
        ? [200, Object.assign(object, { status: 'canceled' })]
        : [400, { error: {} }];
    const refunded = objects.refunds.some((one) => one.payment_intent === id);
    if (object)
      return [
        200,
        { ...object, latest_charge: params.expand?.[0] === 'latest_charge' ? { refunded } : 'ch_1' },
      ];
    if (method === 'POST') {
      const made = {
        metadata: {},
        reason: null,
        ...params,
        amount: Number(params.amount ?? 0),
        status: 'succeeded',
      };
      all.unshift({
        ...made,
        id: `${kind === 'refunds' ? 're' : 'pi'}_${all.length + 1}`,
        created: Math.floor(Date.now() / 1000),
      });
      return [200, all[0]];
    }
    const within = all.filter(
      ({ created }) => created >= params.created.gte && created <= params.created.lte,
    );
    const rest = within.slice(within.findIndex((one) => one.id === params.starting_after) + 1);
    return [200, { object: 'list', data: rest.slice(0, 2), has_more: rest.length > 2 }];
  });
  const { hostname: host, port } = new URL(url);
  return { url, objects, requests, sdk: new Stripe(KEY, { protocol: 'http', host, port, telemetry: false }) };
}

test("the Stripe example refunds a double charge, with the requests that Stripe's SDK would send", async () => {
  const { url, sdk, requests, objects } = await openStripe();
  vi.stubEnv('STRIPE_AUTHORIZATION', `Bearer ${KEY}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const example = readFileSync(join(CHECKOUT, 'examples/stripe/firebreak.yaml'), 'utf8');
  const { tools } = parse(example.replaceAll('https://api.stripe.com', url));
  for (const { records } of Object.values<{ records: object }>(tools)) Object.assign(records, { lag: '0s' });
  const fb = await openRefunds({}, tools);

  async function charge(job, order_id, isReplyLost = false) {
    const at = Date.now() - 10;
    const { id } = await sdk.paymentIntents.create({ amount: 4000, currency: 'eur', metadata: { order_id } });
    const call = { tool: 'charge', args: { order_id, amount: 4000, currency: 'eur' } };
    await fb.add(
      ...fb.run(job, [isReplyLost ? { ...call, code: 'timeout' } : { ...call, result: { id } }], { at })
        .events,
    );
  }
  await charge('ticket-1', 'o-1', true);
  await charge('ticket-2', 'o-1');
  await charge('ticket-3', 'o-2');
  for (const amount of [500, 500])
    await sdk.refunds.create({ payment_intent: 'pi_3', amount, metadata: { order_id: 'o-2' } });
  const id = await fb.incident();
  requests.length = 0;

  expect(await fb.reconcile(id)).toMatchObject({
    records: 5,
    repeated: 2,
    unseen: 2,
    noEffect: 0,
    complete: true,
  });
  expect((await fb.plan(id, { repeats: true, tool: 'charge' })).tools).toMatchObject([
    { sums: [{ total: 4000, currency: 'eur' }] },
  ]);
  await fb.reverse(id);
  expect(objects.refunds.filter(({ reason }) => reason === 'duplicate')).toMatchObject([
    { payment_intent: 'pi_2' },
  ]);
  const { reversals } = await fb.api(`GET incidents/${id}/reversals`);
  expect(Object.fromEntries(reversals.map(({ tool, state }) => [tool, state]))).toEqual({
    charge: 'proven',
    refund: 'failed',
  });

  const sent = requests.splice(0);
  const { created } = sent[0].params;
  await sdk.paymentIntents.list({ created, limit: 100 }).autoPagingToArray({ limit: 100 });
  await sdk.refunds.list({
    created: sent.find(({ pathname }) => pathname === '/v1/refunds').params.created,
    limit: 100,
  });
  await sdk.refunds.create({ payment_intent: 'pi_2', reason: 'duplicate' });
  for (const number of [1, 2]) {
    await sdk.paymentIntents.retrieve(`pi_${number}`, { expand: ['latest_charge'] });
    await sdk.refunds.retrieve(`re_${number}`);
    await sdk.refunds.cancel(`re_${number}`).catch(() => {});
  }
  for (const request of sent) expect(requests).toContainEqual(request);
  expect(await fb.reconcile(id)).toMatchObject({ records: 5, unseen: 2 });
});
