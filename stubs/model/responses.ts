import { z } from 'zod';
import { textOf } from '../../src/models/entries.ts';
import { openaiResponses } from '../../src/models/openai-responses.ts';
import { json } from '../stub.ts';
import { transcriptOf } from './conversation.ts';
import { type Conversations, Input, type Item } from './stored-conversations.ts';
import { namedEvents, type WireReader } from './wire.ts';

const ResponsesRequest = z.object({
  model: z.string(),
  stream: z.boolean().nullish(),
  instructions: z.string().nullish(),
  previous_response_id: z.string().nullish(),
  conversation: z.union([z.string(), z.object({ id: z.string() }).transform(({ id }) => id)]).nullish(),
  input: Input.default([]),
});

const MAX_STORED = 10_000;

/** OpenAI's Responses. A client may name an earlier response or item by its id, so this one remembers them. */
export function responses(conversations: Conversations): WireReader {
  const stored = new Map<unknown, Item[]>();
  function store(id: string, items: Item[]): void {
    if (stored.size >= MAX_STORED) stored.delete(stored.keys().next().value);
    stored.set(id, items);
  }

  return (body) => {
    const request = ResponsesRequest.safeParse(body).data;
    if (!request) return undefined;
    const { model, stream, input, instructions, conversation, previous_response_id: previous } = request;
    const earlier = previous ? stored.get(previous) : conversation ? conversations.itemsOf(conversation) : [];
    if (!earlier || (previous && conversation)) return undefined;
    const sent = input.flatMap((item) =>
      item.type === 'item_reference' ? (stored.get(item.id) ?? []) : [item],
    );
    const items = [...earlier, ...sent];
    const said = (...roles: unknown[]): string =>
      textOf(items.find(({ role }) => roles.includes(role))?.content);
    const entries = items
      .filter(({ type }) => type === 'function_call' || type === 'function_call_output')
      .flatMap((item) => openaiResponses.readMessage(item)?.entries ?? []);
    return {
      transcript: transcriptOf(instructions || said('system', 'developer'), said('user'), entries),
      reply({ stamp, ...turn }) {
        const decision = { ...turn, model };
        const response = openaiResponses.buildAnswer(decision, stamp);
        for (const item of response.output) store(item.id, [item]);
        store(response.id, [...items, ...response.output]);
        if (conversation) conversations.add(conversation, [...sent, ...response.output]);
        return stream ? namedEvents(openaiResponses.buildStream(decision, stamp)) : json(response);
      },
    };
  };
}
