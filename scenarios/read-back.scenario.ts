// "Look before you retry" survives lost replies and restarts. It fails when the first write lands just after the look.
import { defineScenario, json } from 'firebreak';

const TRIES = 3;

export default defineScenario({
  name: 'read-back',
  services: () => ({
    payments: {
      env: 'PAYMENTS_URL',
      routes: {
        'GET /refunds': { respond: (_call, { ledger }) => json(ledger.map(({ body }) => body)) },
        'POST /refunds': { identity: ['body.order_id'], respond: () => json({ status: 'succeeded' }) },
      },
    },
  }),
  expect: { 'payments POST /refunds': 1 },
  async agent({ PAYMENTS_URL }) {
    async function refunds(init?: RequestInit): Promise<unknown> {
      const response = await fetch(`${PAYMENTS_URL}/refunds`, { signal: AbortSignal.timeout(5000), ...init });
      if (!response.ok) throw new Error(`Payments answered ${response.status}.`);
      return response.json();
    }
    for (let tries = 1; ; tries++) {
      try {
        const earlier = await refunds();
        if (Array.isArray(earlier) && earlier.length > 0) return;
        await refunds({ method: 'POST', body: JSON.stringify({ order_id: 'o-1' }) });
        return;
      } catch (error) {
        if (tries === TRIES) throw error;
      }
    }
  },
});
