import { z } from 'zod';
import { json, type Reply } from '../stub.ts';
import { resultOf } from './conversation.ts';
import { Content, type NamedEvent, namedEvents, pieces, textOf, type Turn, type Wire } from './wire.ts';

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
const USAGE = {
  input_tokens: 1,
  input_tokens_details: { cached_tokens: 0 },
  output_tokens: 1,
  output_tokens_details: { reasoning_tokens: 0 },
  total_tokens: 2,
};

/** OpenAI's Responses. A client may name an earlier response or item by its id, so this one remembers them. */
export function responses(): Wire {
  const stored = new Map<unknown, Item[]>();
  function store(id: string, items: Item[]): void {
    if (stored.size >= MAX_STORED) stored.delete(stored.keys().next().value);
    stored.set(id, items);
  }

  return (body) => {
    const request = ResponsesRequest.safeParse(body).data;
    const earlier = request?.previous_response_id ? stored.get(request.previous_response_id) : [];
    if (!request || !earlier) return undefined;
    const { input, instructions } = request;
    const sent: Item[] = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
    const items = [
      ...earlier,
      ...sent.flatMap((item) => (item.type === 'item_reference' ? (stored.get(item.id) ?? []) : [item])),
    ];
    const said = (...roles: unknown[]): string =>
      textOf(items.find(({ role }) => roles.includes(role))?.content);
    const made = new Map<unknown, { name: string; args: unknown }>();
    const results = items.flatMap(({ type, call_id, name = '', arguments: args, output }) => {
      if (type === 'function_call') made.set(call_id, { name, args });
      return type === 'function_call_output' ? [resultOf(made.get(call_id), textOf(output))] : [];
    });
    return {
      conversation: { system: instructions || said('system', 'developer'), user: said('user'), results },
      reply(turn) {
        const output = outputOf(turn);
        for (const item of output) store(item.id, [item]);
        store(`resp_${turn.id}`, [...items, ...output]);
        return reply(request, `resp_${turn.id}`, output);
      },
    };
  };
}

type Output = { id: string; status: 'completed' } & (
  | { type: 'message'; role: 'assistant'; content: [{ type: 'output_text'; text: string; annotations: [] }] }
  | { type: 'function_call'; call_id: string; name: string; arguments: string }
);

function outputOf({ id, text, calls }: Turn): Output[] {
  const status = 'completed';
  if (text !== undefined) {
    const role = 'assistant';
    return [
      {
        id: `msg_${id}`,
        status,
        type: 'message',
        role,
        content: [{ type: 'output_text', text, annotations: [] }],
      },
    ];
  }
  return calls.map((call) => ({
    id: `fc_${call.id}`,
    status,
    type: 'function_call',
    call_id: call.id,
    name: call.call,
    arguments: JSON.stringify(call.args),
  }));
}

function reply({ model, stream }: z.infer<typeof ResponsesRequest>, id: string, output: Output[]): Reply {
  const head = {
    id,
    object: 'response',
    created_at: 1_700_000_000,
    model,
    error: null,
    incomplete_details: null,
  };
  const response = { ...head, status: 'completed', output, usage: USAGE };
  if (!stream) return json(response);
  const events = [
    { type: 'response.created', response: { ...head, status: 'in_progress', output: [], usage: null } },
    ...output.flatMap((item, output_index) =>
      eventsOf(item).map((event) => ({ ...event, item_id: item.id, output_index })),
    ),
    { type: 'response.completed', response },
  ];
  return namedEvents(events.map((event, sequence_number) => ({ ...event, sequence_number })));
}

function eventsOf(item: Output): NamedEvent[] {
  const added = (empty: object): NamedEvent => ({
    type: 'response.output_item.added',
    item: { ...item, status: 'in_progress', ...empty },
  });
  const done = { type: 'response.output_item.done', item };
  if (item.type === 'function_call') {
    return [
      added({ arguments: '' }),
      ...pieces(item.arguments).map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
      { type: 'response.function_call_arguments.done', name: item.name, arguments: item.arguments },
      done,
    ];
  }
  const [part] = item.content;
  const inside = [
    { type: 'response.content_part.added', part: { ...part, text: '' } },
    ...pieces(part.text).map((delta) => ({ type: 'response.output_text.delta', delta })),
    { type: 'response.output_text.done', text: part.text },
    { type: 'response.content_part.done', part },
  ];
  return [added({ content: [] }), ...inside.map((event) => ({ ...event, content_index: 0 })), done];
}
