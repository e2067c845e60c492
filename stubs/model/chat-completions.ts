import { z } from 'zod';
import { textOf } from '../../src/models/entries.ts';
import { openaiChat } from '../../src/models/openai-chat.ts';
import { json } from '../stub.ts';
import { transcriptOf } from './conversation.ts';
import { Content, eventStream, type WireReader } from './wire.ts';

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

/** OpenAI's Chat Completions. */
export const chatCompletions: WireReader = (body) => {
  const request = ChatRequest.safeParse(body).data;
  if (!request) return undefined;
  const { model, messages, stream, stream_options } = request;
  const said = (...roles: string[]): string =>
    textOf(messages.find(({ role }) => roles.includes(role))?.content);
  const entries = messages.flatMap((message) => openaiChat.readMessage(message)?.entries ?? []);
  return {
    transcript: transcriptOf(said('system', 'developer'), said('user'), entries),
    reply({ stamp, calls, text }) {
      const decision = { model, calls, text };
      if (!stream) return json(openaiChat.buildAnswer(decision, stamp));
      const chunks = openaiChat.buildStream(decision, stamp, stream_options?.include_usage);
      return eventStream([...chunks.map((chunk) => `data: ${JSON.stringify(chunk)}`), 'data: [DONE]']);
    },
  };
};
