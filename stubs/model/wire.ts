import { z } from 'zod';
import type { Reply } from '../stub.ts';
import type { Conversation, ToolCall } from './conversation.ts';

/** One turn of the model, ready to send. As at a real provider, no two turns share an id. */
export interface Turn {
  id: number;
  text: string | undefined;
  calls: (ToolCall & { id: string })[];
}

/** A request that a wire format has read. */
export interface Exchange {
  conversation: Conversation;
  reply(turn: Turn): Reply;
}

/** One provider's API. It gives nothing for a body that is not a request of that API. */
export type Wire = (body: unknown) => Exchange | undefined;

/** Every provider takes text as a string or as a list of parts. */
export const Content = z.union([z.string(), z.array(z.object({ text: z.string().optional() }))]).nullish();

export function textOf(content: z.infer<typeof Content>): string {
  return typeof content === 'string' ? content : (content ?? []).map(({ text = '' }) => text).join('');
}

/** Text in two pieces, so that a client has to join a stream's deltas. */
export function pieces(text: string): string[] {
  const characters = Array.from(text);
  const half = Math.ceil(characters.length / 2);
  return [characters.slice(0, half).join(''), characters.slice(half).join('')];
}

export function eventStream(frames: string[]): Reply {
  const text = frames.map((frame) => `${frame}\n\n`).join('');
  return { status: 200, headers: { 'content-type': 'text/event-stream' }, text };
}

export interface NamedEvent {
  type: string;
  [field: string]: unknown;
}

export function namedEvents(events: NamedEvent[]): Reply {
  return eventStream(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}`));
}
