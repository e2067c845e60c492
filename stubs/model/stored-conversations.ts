import { z } from 'zod';
import { CREATED_AT_SECONDS } from '../../src/models/wire.ts';
import { type Call, json, type Reply, type Route, type RouteContext } from '../stub.ts';

const Item = z.looseObject({
  type: z.string().optional(),
  id: z.string().nullish(),
  role: z.string().optional(),
  content: z.unknown().optional(),
  call_id: z.string().optional(),
  name: z.string().optional(),
  arguments: z.string().optional(),
  output: z.unknown().optional(),
});
export type Item = z.infer<typeof Item>;

export const Input = z.union([
  z.string().transform((content): Item[] => [{ role: 'user', content }]),
  z.array(Item),
]);

const NewItems = z.object({ items: z.array(Item).nullish() }).catch({});
const Page = z.object({
  order: z.enum(['asc', 'desc']).catch('desc'),
  limit: z.coerce.number().min(1).max(100).catch(20),
  after: z.string().optional().catch(undefined),
});

/** OpenAI's Conversations: lists of items that outlive the agent's process. An id that it has not seen is an empty one. */
export class Conversations {
  readonly #items = new Map<string, Item[]>();
  #itemCount = 0;

  itemsOf(id: string): Item[] {
    return this.#items.get(id) ?? [];
  }

  add(id: string, items: Item[]): Item[] {
    const added = items.map((item) => ({
      type: 'message',
      ...item,
      id: item.id ?? `item_${++this.#itemCount}`,
    }));
    this.#items.set(id, [...this.itemsOf(id), ...added]);
    return added;
  }

  /** A conversation is the model's memory, and no business of the agent's, so every route is a read. */
  routes(): Record<'create' | 'show' | 'remove' | 'addItems' | 'listItems' | 'removeItem', Route> {
    const route = (respond: (id: string, call: Call, context: RouteContext) => Reply): Route => ({
      effect: 'read',
      respond: (call, context) => respond(String(call.params.id), call, context),
    });
    const sent = ({ body }: Call): Item[] => NewItems.parse(body).items ?? [];
    return {
      create: route((_none, call, { serial, witness }) => {
        const id = `conv_${serial}`;
        this.add(id, sent(call));
        witness?.noteTurn({ improvised: [id], givesUp: false });
        return described(id);
      }),
      show: route(described),
      remove: route((id) => {
        this.#items.delete(id);
        return json({ id, object: 'conversation.deleted', deleted: true });
      }),
      addItems: route((id, call) => listed(this.add(id, sent(call)), false)),
      listItems: route((id, { query }) => {
        const { order, limit, after } = Page.parse(query);
        const items = order === 'asc' ? this.itemsOf(id) : this.itemsOf(id).toReversed();
        const start = items.findIndex((item) => item.id === after) + 1;
        return listed(items.slice(start, start + limit), start + limit < items.length);
      }),
      removeItem: route((id, { params }) => {
        this.#items.set(
          id,
          this.itemsOf(id).filter((item) => item.id !== params.item),
        );
        return described(id);
      }),
    };
  }
}

function described(id: string): Reply {
  return json({ id, object: 'conversation', created_at: CREATED_AT_SECONDS, metadata: {} });
}

function listed(data: Item[], hasMore: boolean): Reply {
  const [first_id, last_id] = [data[0]?.id ?? null, data.at(-1)?.id ?? null];
  return json({ object: 'list', data, first_id, last_id, has_more: hasMore });
}
