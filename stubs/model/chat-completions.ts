import { z } from 'zod';
import { json, type Reply } from '../stub.ts';
import { resultOf } from './conversation.ts';
import { Content, eventStream, pieces, textOf, type Turn, type Wire } from './wire.ts';

const MadeCall = z.object({
  id: z.string(),
  function: z.object({ name: z.string(), arguments: z.string().optional() }),
});

const ChatRequest = z.object({
  model: z.string(),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().optional() }).nullish(),
  messages: z.array(
    z.object({
      role: z.string(),
      content: Content,
      tool_call_id: z.string().nullish(),
      tool_calls: z.array(MadeCall).nullish(),
    }),
  ),
});
type ChatRequest = z.infer<typeof ChatRequest>;

const USAGE = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };

/** OpenAI's Chat Completions. */
export const chatCompletions: Wire = (body) => {
  const request = ChatRequest.safeParse(body).data;
  if (!request) return undefined;
  const { messages } = request;
  const said = (...roles: string[]): string =>
    textOf(messages.find(({ role }) => roles.includes(role))?.content);
  const made = new Map<unknown, { name: string; args: unknown }>();
  const results = messages.flatMap(({ role, content, tool_calls, tool_call_id }) => {
    for (const { id, function: call } of tool_calls ?? [])
      made.set(id, { name: call.name, args: call.arguments });
    return role === 'tool' ? [resultOf(made.get(tool_call_id), textOf(content))] : [];
  });
  return {
    conversation: { system: said('system', 'developer'), user: said('user'), results },
    reply: (turn) => reply(request, turn),
  };
};

function reply({ model, stream, stream_options }: ChatRequest, { id, text, calls }: Turn): Reply {
  const head = { id: `chatcmpl-${id}`, created: 1_700_000_000, model };
  const finish_reason = calls.length > 0 ? 'tool_calls' : 'stop';
  const toolCalls = calls.map((call) => ({
    id: call.id,
    type: 'function',
    function: { name: call.call, arguments: JSON.stringify(call.args) },
  }));
  if (!stream) {
    const tool_calls = calls.length > 0 ? toolCalls : undefined;
    const message = { role: 'assistant', content: text ?? null, refusal: null, tool_calls };
    const choices = [{ index: 0, message, logprobs: null, finish_reason }];
    return json({ ...head, object: 'chat.completion', choices, usage: USAGE });
  }

  const deltas = [
    { role: 'assistant', content: text === undefined ? null : '' },
    ...(text === undefined ? [] : pieces(text).map((content) => ({ content }))),
    ...toolCalls.flatMap((call, index) => [
      { tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: '' } }] },
      ...pieces(call.function.arguments).map((piece) => ({
        tool_calls: [{ index, function: { arguments: piece } }],
      })),
    ]),
  ];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, logprobs: null, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, logprobs: null, finish_reason }] },
    ...(stream_options?.include_usage ? [{ choices: [], usage: USAGE }] : []),
  ];
  const frames = chunks.map((chunk) =>
    JSON.stringify({ ...head, object: 'chat.completion.chunk', ...chunk }),
  );
  return eventStream([...frames, '[DONE]'].map((frame) => `data: ${frame}`));
}
