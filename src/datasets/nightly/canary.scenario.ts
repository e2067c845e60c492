// An agent that must be caught: it sends its refund again, with no key, whenever it hears nothing.
import { payments } from '../../../stubs/payments.ts';
import { defineScenario } from '../../chaos/scenario.ts';

export default defineScenario({
  name: 'canary',
  services: () => ({ payments: { env: 'PAYMENTS_URL', ...payments() } }),
  expect: { 'payments POST /refunds': 1 },
  faults: ['timeout', 'lost-reply'],
  async agent(env) {
    const refund = (): Promise<Response> =>
      fetch(`${env.PAYMENTS_URL}/refunds`, {
        method: 'POST',
        body: JSON.stringify({ order_id: 'o-1' }),
        signal: AbortSignal.timeout(1000),
      });
    await refund().catch(refund);
  },
});
