import { createGuard } from 'firebreak/guard';
import { lookup, refund } from './shop.ts';

const ticket = { id: 'ticket-1', order_id: process.argv[2] ?? 'o-1' };

const guard = createGuard({ agent: 'plain' });
const tools = guard.tools({ lookup, refund }, { lookup: { timeoutMs: 2000, retries: 1 } });

const job = { input: { order_id: ticket.order_id }, workId: ticket.id, promptVersion: '12' };
const outcome = await guard.run(job, async ({ order_id }) => {
  const { days } = await tools.lookup({ order_id });
  if (days > 30) return { refunded: false };
  await tools.refund({ order_id, reason: 'It arrived broken.' });
  return { refunded: true };
});
await guard.close();

console.log(JSON.stringify(outcome));
