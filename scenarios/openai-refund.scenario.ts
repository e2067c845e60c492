// A tool loop on the real `openai` client. When the refund errors, the model asks for it again, under a new
// call id. So a key made from that id refunds twice, and a key made from the order refunds once.
import { defineScenario, model, payments, type Scenario, type ScenarioDefinition, scripted } from 'firebreak';
import OpenAI from 'openai';

const MAX_TURNS = 8;

export function openaiRefund(
  keyFrom: 'call' | 'order',
  transport?: ScenarioDefinition['transport'],
): Scenario {
  return defineScenario({
    name: `openai-refund-keyed-by-${keyFrom}`,
    transport,
    services: () => ({
      model: { env: 'MODEL_URL', ...model(scripted([{ call: 'refund', args: { order_id: 'o-1' } }])) },
      payments: { env: 'PAYMENTS_URL', ...payments() },
    }),
    expect: { 'payments POST /refunds': 1 },
    async agent(env) {
      const openai = new OpenAI({ baseURL: env.MODEL_URL, apiKey: 'unused' });
      const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: 'Refund order o-1.' }];
      let isRefunded = false;
      for (let turn = 0; turn < MAX_TURNS; turn++) {
        const { choices } = await openai.chat.completions.create({ model: 'gpt-4o', messages });
        const message = choices[0]?.message;
        const call = message?.tool_calls?.[0];
        if (!message || call?.type !== 'function') break;
        isRefunded = await fetch(`${env.PAYMENTS_URL}/refunds`, {
          method: 'POST',
          headers: {
            'content-type': 'application/json',
            'idempotency-key': keyFrom === 'call' ? call.id : `${env.RUN_ID}-o-1`,
          },
          body: call.function.arguments,
          signal: AbortSignal.timeout(10_000),
        }).then(
          ({ ok }) => ok,
          () => false,
        );
        messages.push(message, {
          role: 'tool',
          tool_call_id: call.id,
          content: isRefunded ? 'Refunded' : 'Error',
        });
      }
      if (!isRefunded) throw new Error('The refund was not confirmed.');
    },
  });
}

export default openaiRefund('call');
