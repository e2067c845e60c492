import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { isRecord, jsonOrText, valueAt } from '../../data.ts';
import { listen } from '../../pods/listen.ts';

export interface LiveModel {
  url: string;
  apiKey: string | undefined;
  /** Asked for in place of the model that the agent names. */
  model: string | undefined;
}

/** What went through a relay. */
export interface RelayedCalls {
  answers: number;
  /** Why the model's last call failed, if it did. */
  failure: string | undefined;
  lastReply: string;
}

/**
 * Lends out a loopback address that stands for a model, as the variables that OpenAI's clients read. The agent
 * never holds the real key, and Firebreak knows whether it was that model which answered.
 */
export async function withModelRelay<T>(
  live: LiveModel,
  use: (env: Record<string, string>, relayed: RelayedCalls) => Promise<T>,
): Promise<T> {
  const password = randomUUID();
  const relayed: RelayedCalls = { answers: 0, failure: undefined, lastReply: '' };
  const listener = getRequestListener(
    (request) =>
      request.method === 'POST' && request.headers.get('authorization') === `Bearer ${password}`
        ? forward(request, live, relayed)
        : new Response(null, { status: 401 }),
    { overrideGlobalObjects: false },
  );
  const server = createServer((request, response) => void listener(request, response));
  const port = await listen(server, '127.0.0.1', 0);
  try {
    return await use({ OPENAI_BASE_URL: `http://127.0.0.1:${port}`, OPENAI_API_KEY: password }, relayed);
  } finally {
    server.close().closeAllConnections();
  }
}

async function forward(
  request: Request,
  { url, apiKey, model }: LiveModel,
  relayed: RelayedCalls,
): Promise<Response> {
  const target = new URL(url);
  target.pathname = target.pathname.replace(/\/+$/, '') + new URL(request.url).pathname;
  try {
    const asked: unknown = await request.json();
    const answer = await fetch(target, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
      body: JSON.stringify(model && isRecord(asked) ? { ...asked, model } : asked),
      signal: request.signal,
      redirect: 'error',
    });
    const body = await answer.text();
    relayed.failure = answer.ok ? undefined : `answered HTTP ${answer.status}`;
    if (answer.ok) {
      relayed.answers++;
      relayed.lastReply = replyIn(body);
    }
    const headers = [...answer.headers].filter(([name]) => /^(content-type|retry-after(-ms)?)$/.test(name));
    return new Response(body, { status: answer.status, headers });
  } catch {
    relayed.failure = 'did not answer';
    return new Response(null, { status: 502 });
  }
}

/** What the model wrote, from Chat Completions or Responses, whole or streamed. */
export function replyIn(body: string): string {
  const streamed = [...body.matchAll(/^data: ?(.*)$/gm)].map(([, data]) => data);
  return (streamed.length > 0 ? streamed : [body])
    .map(jsonOrText)
    .flatMap((part) => {
      const output = valueAt(part, 'output') ?? valueAt(part, 'response.output');
      return Array.isArray(output)
        ? output
            .filter((item) => valueAt(item, 'type') === 'message')
            .map((item) => valueAt(item, 'content.0.text'))
        : [valueAt(part, 'choices.0.message.content') ?? valueAt(part, 'choices.0.delta.content')];
    })
    .filter((text) => typeof text === 'string')
    .join('');
}
