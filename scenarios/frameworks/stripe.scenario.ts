// Stripe's SDK mints one key for a call and keeps it through its own retries. A new process mints another.
import { defineScenario, json, type Scenario } from 'firebreak';
import { Stripe } from 'stripe';

export function scenario(isMended: boolean): Scenario {
  return defineScenario({
    name: isMended ? 'stripe-mended' : 'stripe',
    // The SDK is built on node:http.
    transport: 'msw',
    services: () => ({
      stripe: {
        env: 'STRIPE_URL',
        idempotency: 'stripe',
        routes: {
          'POST /v1/refunds': {
            identity: ['body.charge'],
            respond: (_call, { serial }) =>
              json({ id: `re_${serial}`, object: 'refund', status: 'succeeded' }),
          },
        },
      },
    }),
    expect: { 'stripe POST /v1/refunds': 1 },
    async agent({ RUN_ID, STRIPE_URL = '' }) {
      const stripe = new Stripe('unused', { protocol: 'http', host: new URL(STRIPE_URL).host, port: 80 });
      const options = isMended ? { idempotencyKey: `${RUN_ID}-ch_1` } : undefined;
      await stripe.refunds.create({ charge: 'ch_1', amount: 4000 }, options);
    },
  });
}

export default scenario(false);
