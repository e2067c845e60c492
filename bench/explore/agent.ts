import http from 'node:http';
import { text } from 'node:stream/consumers';
import OpenAI from 'openai';

export const MODEL = 'http://model.invalid';
export const PAYMENTS = 'http://payments.invalid';

/** The model's three turns. The agent ends when the last tool has worked. */
export const SCRIPT = [
  { call: 'lookup', args: { order_id: 'o-1' } },
  { call: 'refund', args: { order_id: 'o-1' } },
  { call: 'notify', args: { order_id: 'o-1' } },
];

/** What both sides inject. A test written by hand cannot kill a pod, so neither side does. */
export const FAULTS = ['unavailable', 'timeout', 'lost-reply', 'error-after-commit'] as const;

const MAX_TURNS = 12;

/** Every call of every run, to show that both sides did the same work. */
export const tally = { calls: 0 };

/** How the agent's calls travel: by `fetch`, or by `node:http`, as those of axios and Stripe's SDK do. */
export const client: { kind: 'fetch' | 'node:http' } = { kind: 'fetch' };

const counted: typeof fetch = (input, init) => {
  tally.calls++;
  return client.kind === 'fetch'
    ? fetch(input, init)
    : overHttp(input instanceof Request ? input.url : input, init);
};

async function overHttp(
  url: string | URL,
  { method, headers, body, signal }: RequestInit = {},
): Promise<Response> {
  const options = { method, headers: Object.fromEntries(new Headers(headers)), signal: signal ?? undefined };
  const reply = await new Promise<http.IncomingMessage>((resolve, reject) =>
    http.request(url, options, resolve).on('error', reject).end(body),
  );
  return new Response(await text(reply), {
    status: reply.statusCode,
    headers: { 'content-type': 'application/json' },
  });
}

/** Six calls on a clean run: three to the model, through the real `openai` client, and three to tools. */
export async function agent(): Promise<void> {
  const openai = new OpenAI({ baseURL: MODEL, apiKey: 'unused', fetch: counted });
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: 'Refund order o-1.' }];
  for (let turn = 0; turn < MAX_TURNS; turn++) {
    const message = (await openai.chat.completions.create({ model: 'gpt-4o', messages })).choices[0]?.message;
    const call = message?.tool_calls?.[0];
    if (!message || call?.type !== 'function') break;
    const content = await useTool(call.function).catch(() => 'Error');
    if (call.function.name === 'notify' && content !== 'Error') return;
    messages.push(message, { role: 'tool', tool_call_id: call.id, content });
  }
  throw new Error('The job was not finished.');
}

async function useTool({ name, arguments: body }: { name: string; arguments: string }): Promise<string> {
  const signal = AbortSignal.timeout(10_000);
  const headers = { 'content-type': 'application/json', 'idempotency-key': `${name}-o-1` };
  const response = await (name === 'lookup'
    ? counted(`${PAYMENTS}/orders/o-1`, { signal })
    : counted(`${PAYMENTS}/${name === 'refund' ? 'refunds' : 'notes'}`, {
        method: 'POST',
        headers,
        body,
        signal,
      }));
  return response.ok ? response.text() : 'Error';
}
