import { commitsTo } from './ledger.ts';
import { json, type Stub } from './stub.ts';

/** Orders and refunds. Like a real provider, it refunds one order twice unless the key says not to. */
export function payments(): Stub {
  return {
    idempotency: 'ietf',
    routes: {
      'GET /orders/:id': { respond: ({ params }) => json({ id: params.id, amount: 40 }) },
      'POST /refunds': {
        identity: ['body.order_id'],
        respond: (_call, { service, ledger }) =>
          json({ id: `re_${commitsTo(ledger, service, 'POST /refunds').length + 1}`, status: 'succeeded' }),
      },
    },
  };
}
