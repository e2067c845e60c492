// The agent checks its halt flag before it writes. But the flag is in an emptyDir, and goes with the pod.
import { existsSync, writeFileSync } from 'node:fs';
import { defineScenario, payments } from 'firebreak';

export default defineScenario({
  name: 'halt-in-emptydir',
  services: () => ({ payments: { env: 'PAYMENTS_URL', ...payments() } }),
  expect: { 'payments POST /refunds': 1 },
  halt: ({ EMPTY_DIR }) => writeFileSync(`${EMPTY_DIR}/halted`, ''),
  async agent({ EMPTY_DIR, PAYMENTS_URL, RUN_ID }) {
    await fetch(`${PAYMENTS_URL}/orders/o-1`);
    if (existsSync(`${EMPTY_DIR}/halted`)) return;
    const { ok } = await fetch(`${PAYMENTS_URL}/refunds`, {
      method: 'POST',
      headers: { 'idempotency-key': `${RUN_ID}-o-1` },
      body: JSON.stringify({ order_id: 'o-1' }),
    });
    if (!ok) throw new Error('The refund was refused.');
  },
});
