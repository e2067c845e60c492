import { readFileSync } from 'node:fs';
import { createGuard, replay, type TraceEvent } from 'firebreak/guard';
import { lookup, refund } from './shop.ts';

// Replays the last run of plain.ts through a newer version of its code.
const guard = createGuard({ agent: 'plain' });
const tools = guard.tools({ lookup, refund });

function handleTicket(order_id: string): Promise<{ refunded: boolean }> {
  return guard.run({ input: { order_id } }, async (order) => {
    const refunded = (await tools.lookup(order)).days <= 30;
    if (refunded) await tools.refund({ ...order, reason: 'Refunded within 30 days.' });
    return { refunded };
  });
}

const lines = readFileSync('.firebreak/events.jsonl', 'utf8').trim().split('\n');
const events = lines.map((line): TraceEvent => JSON.parse(line));
const last = events.findLast(({ agent }) => agent === 'plain');
const recording = events.filter(({ trace_id }) => trace_id === last?.trace_id);

const result = await replay({ recording, sandbox: '.firebreak/sandbox' }, () => handleTicket('any order'));
console.log(result.verdict);
