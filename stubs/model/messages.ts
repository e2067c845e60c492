import { z } from 'zod';
import { json, type Reply } from '../stub.ts';
import { resultOf } from './conversation.ts';
import { Content, namedEvents, pieces, textOf, type Turn, type Wire } from './wire.ts';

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
export const messages: Wire = (body) => {
  const request = MessagesRequest.safeParse(body).data;
  if (!request) return undefined;
  const made = new Map<unknown, { name: string; args: unknown }>();
  const results = request.messages
    .flatMap(({ content }) => (typeof content === 'string' ? [] : content))
    .flatMap(({ type, id, name = '', input, tool_use_id, content, is_error }) => {
      if (type === 'tool_use') made.set(id, { name, args: input });
      return type === 'tool_result' ? [resultOf(made.get(tool_use_id), textOf(content), is_error)] : [];
    });
  const user = textOf(request.messages.find(({ role }) => role === 'user')?.content);
  return {
    conversation: { system: textOf(request.system), user, results },
    reply: (turn) => reply(request, turn),
  };
};

function reply({ model, stream }: z.infer<typeof MessagesRequest>, { id, text, calls }: Turn): Reply {
  const content = [
    ...(text === undefined ? [] : [{ type: 'text', text } as const]),
    ...calls.map((call) => ({ type: 'tool_use', id: call.id, name: call.call, input: call.args }) as const),
  ];
  const usage = { input_tokens: 1, output_tokens: 1 };
  const stop = { stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn', stop_sequence: null };
  const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model, content, ...stop, usage };
  if (!stream) return json(message);

  const blocks = content.flatMap((block, index) => {
    const empty = block.type === 'text' ? { ...block, text: '' } : { ...block, input: {} };
    const deltas: object[] =
      block.type === 'text'
        ? pieces(block.text).map((piece) => ({ type: 'text_delta', text: piece }))
        : pieces(JSON.stringify(block.input)).map((piece) => ({
            type: 'input_json_delta',
            partial_json: piece,
          }));
    return [
      { type: 'content_block_start', index, content_block: empty },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ];
  });
  return namedEvents([
    { type: 'message_start', message: { ...message, content: [], stop_reason: null } },
    ...blocks,
    { type: 'message_delta', delta: stop, usage: { output_tokens: usage.output_tokens } },
    { type: 'message_stop' },
  ]);
}
