// The guard itself under every fault: its keys must keep three refunds to one each, and its replays must write nothing.
import { join } from 'node:path';
import { defineScenario, payments } from 'firebreak';
import { createGuard } from 'firebreak/guard';

const ORDERS = ['o-1', 'o-2', 'o-3'];

export default defineScenario({
  name: 'guarded',
  services: () => ({ payments: { env: 'PAYMENTS_URL', ...payments() } }),
  expect: { 'payments POST /refunds': ORDERS.length },
  recording: '$(VOLUME_DIR)/events.jsonl',
  env: { PSEUDONYM_KEY: 'a-key-for-this-scenario-and-nothing-else' },
  async agent({ PAYMENTS_URL, RUN_ID, VOLUME_DIR }) {
    const guard = createGuard({
      agent: 'guarded',
      project: import.meta.dirname,
      file: join(VOLUME_DIR, 'events.jsonl'),
    });
    const call = async (path: string, init: RequestInit) => {
      const response = await fetch(PAYMENTS_URL + path, init);
      if (!response.ok) throw new Error('Refused.');
      return response.json();
    };
    const limits = { timeoutMs: 2000, retries: 2 };
    const tools = guard.tools(
      {
        lookup: ({ order_id }: { order_id: string }, { signal }) => call(`/orders/${order_id}`, { signal }),
        refund: (args, { signal, idempotencyKey = '' }) =>
          call('/refunds', {
            method: 'POST',
            headers: { 'idempotency-key': idempotencyKey },
            body: JSON.stringify(args),
            signal,
          }),
      },
      { lookup: limits, refund: limits },
    );
    await guard
      .run({ input: { orders: ORDERS }, workId: RUN_ID }, async ({ orders }) => {
        for (const order_id of orders) {
          const { amount } = await tools.lookup({ order_id });
          await tools.refund({ order_id, amount }).catch(() => tools.refund({ order_id, amount }));
        }
      })
      .finally(() => guard.close());
  },
});
