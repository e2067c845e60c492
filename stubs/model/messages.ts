import { z } from 'zod';
import { anthropic } from '../../src/models/anthropic.ts';
import { textOf } from '../../src/models/entries.ts';
import { json } from '../stub.ts';
import { transcriptOf } from './conversation.ts';
import { Content, namedEvents, type WireReader } from './wire.ts';

const Block = z.object({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  input: z.unknown().optional(),
  tool_use_id: z.string().optional(),
  content: Content.catch(undefined),
  is_error: z.boolean().optional(),
});

const MessagesRequest = z.object({
  model: z.string(),
  stream: z.boolean().nullish(),
  system: Content,
  messages: z.array(z.object({ role: z.string(), content: z.union([z.string(), z.array(Block)]) })),
});

/** Anthropic's Messages. */
export const messages: WireReader = (body) => {
  const request = MessagesRequest.safeParse(body).data;
  if (!request) return undefined;
  const { model, stream } = request;
  const entries = request.messages
    .flatMap(({ content }) => (typeof content === 'string' ? [] : content))
    // A script's moves are the agent's own tools, never a server's.
    .filter(({ type }) => type === 'tool_use' || type === 'tool_result')
    .flatMap((block) => anthropic.readPart(block) ?? []);
  const user = textOf(request.messages.find(({ role }) => role === 'user')?.content);
  return {
    transcript: transcriptOf(textOf(request.system), user, entries),
    reply: ({ stamp, ...turn }) =>
      stream
        ? namedEvents(anthropic.buildStream({ ...turn, model }, stamp))
        : json(anthropic.buildAnswer({ ...turn, model }, stamp)),
  };
};
