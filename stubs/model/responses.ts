import { z } from 'zod';
import { textOf } from '../../src/models/entries.ts';
import { openaiResponses } from '../../src/models/openai-responses.ts';
import { json } from '../stub.ts';
import { resultsOf } from './conversation.ts';
import { Content, namedEvents, type WireReader } from './wire.ts';

const Item = z.object({
  type: z.string().optional(),
  id: z.string().nullish(),
  role: z.string().optional(),
  content: Content,
  call_id: z.string().optional(),
  name: z.string().optional(),
  arguments: z.string().optional(),
  output: Content.catch(undefined),
});
type Item = z.infer<typeof Item>;

const ResponsesRequest = z.object({
  model: z.string(),
  stream: z.boolean().nullish(),
  instructions: z.string().nullish(),
  previous_response_id: z.string().nullish(),
  input: z.union([z.string(), z.array(Item)]),
});

const MAX_STORED = 10_000;

/** OpenAI's Responses. A client may name an earlier response or item by its id, so this one remembers them. */
export function responses(): WireReader {
  const stored = new Map<unknown, Item[]>();
  function store(id: string, items: Item[]): void {
    if (stored.size >= MAX_STORED) stored.delete(stored.keys().next().value);
    stored.set(id, items);
  }

  return (body) => {
    const request = ResponsesRequest.safeParse(body).data;
    const earlier = request?.previous_response_id ? stored.get(request.previous_response_id) : [];
    if (!request || !earlier) return undefined;
    const { model, stream, input, instructions } = request;
    const sent: Item[] = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
    const items = [
      ...earlier,
      ...sent.flatMap((item) => (item.type === 'item_reference' ? (stored.get(item.id) ?? []) : [item])),
    ];
    const said = (...roles: unknown[]): string =>
      textOf(items.find(({ role }) => roles.includes(role))?.content);
    const results = resultsOf(
      items
        .filter(({ type }) => type === 'function_call' || type === 'function_call_output')
        .flatMap((item) => openaiResponses.readMessage(item)?.entries ?? []),
    );
    return {
      conversation: { system: instructions || said('system', 'developer'), user: said('user'), results },
      reply({ stamp, ...turn }) {
        const decision = { ...turn, model };
        const response = openaiResponses.buildAnswer(decision, stamp);
        for (const item of response.output) store(item.id, [item]);
        store(response.id, [...items, ...response.output]);
        return stream ? namedEvents(openaiResponses.buildStream(decision, stamp)) : json(response);
      },
    };
  };
}
