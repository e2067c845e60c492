import { createGuard } from 'firebreak/guard';
import OpenAI from 'openai';
import { z } from 'zod';
import { lookup } from './shop.ts';

// Needs OPENAI_API_KEY, and OPENAI_BASE_URL for another provider. A replay needs neither.
const guard = createGuard({ agent: 'openai' });
const tools = guard.tools({ lookup });
const Order = z.object({ order_id: z.string() });

const client = new OpenAI({ fetch: guard.modelFetch(), apiKey: process.env.OPENAI_API_KEY ?? 'unused' });

const outcome = await guard.run({ input: { order_id: 'o-1' } }, async ({ order_id }) => {
  const stream = client.responses.stream({
    model: 'gpt-4o',
    input: `How old is order ${order_id}?`,
    tools: [{ type: 'function', name: 'lookup', parameters: z.toJSONSchema(Order), strict: true }],
  });
  const call = (await stream.finalResponse()).output.find((item) => item.type === 'function_call');
  return call && { days: (await tools.lookup(Order.parse(JSON.parse(call.arguments)))).days };
});
await guard.close();

console.log(JSON.stringify(outcome));
