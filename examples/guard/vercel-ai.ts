import { openai } from '@ai-sdk/openai';
import { generateText, stepCountIs, tool, wrapLanguageModel } from 'ai';
import { createGuard } from 'firebreak/guard';
import { z } from 'zod';
import { lookup, refund } from './shop.ts';

// Needs OPENAI_API_KEY, and OPENAI_BASE_URL for another provider. A replay needs neither.
const guard = createGuard({ agent: 'vercel-ai' });
const Order = z.object({ order_id: z.string() });
const Refund = Order.extend({ reason: z.string() });

const guarded = guard.tools({ lookup, refund });
const tools = {
  lookup: tool({ inputSchema: Order, execute: guarded.lookup }),
  refund: tool({ inputSchema: Refund, execute: guarded.refund }),
};
const model = wrapLanguageModel({ model: openai.chat('gpt-4o'), middleware: guard.modelMiddleware() });

const text = await guard.run({ input: { order_id: 'o-1' }, workId: 'ticket-1' }, async ({ order_id }) => {
  const prompt = `Order ${order_id} arrived broken. Refund it if it is at most 30 days old.`;
  return (await generateText({ model, tools, prompt, stopWhen: stepCountIs(5) })).text;
});
await guard.close();

console.log(text);
