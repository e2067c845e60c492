import { z } from 'zod';
import { isRecord } from '../../src/data.ts';
import type { Chunk, RecordedDecision, ProviderFields } from '../../src/models/wire.ts';
import { isCopyOf } from '../json-copies.ts';
import type { Reply } from '../stub.ts';
import type { Transcript } from './conversation.ts';

/** One turn of the model, ready to send. As at a real provider, no two turns share an id. */
export interface ModelTurn extends Omit<RecordedDecision, 'model'> {
  stamp: ProviderFields;
}

/** A request that a wire format has read. */
export interface Exchange {
  transcript: Transcript;
  reply(turn: ModelTurn): Reply;
}

/** One provider's API. It gives nothing for a body that is not a request of that API. */
export type WireReader = (body: unknown) => Exchange | undefined;

/** For an API that keeps no state: reads a shared body once, and words each of its answers once. */
export function remembering(read: WireReader): WireReader {
  const exchanges = new WeakMap<object, Exchange>();
  return (body) => {
    if (!isRecord(body)) return read(body);
    const known = exchanges.get(body);
    if (known) return known;
    const exchange = read(body);
    if (exchange) exchanges.set(body, { transcript: exchange.transcript, reply: keepingReplies(exchange) });
    return exchange;
  };
}

/** Keeps the last reply under each id. Runs that send one request at the same point mostly get the same turn. */
function keepingReplies(exchange: Exchange): Exchange['reply'] {
  const replies = new Map<string, { turn: unknown; reply: Reply }>();
  return (turn) => {
    let kept = replies.get(turn.stamp.id);
    if (!kept || !isCopyOf(turn, kept.turn))
      replies.set(
        turn.stamp.id,
        (kept = { turn: JSON.parse(JSON.stringify(turn)), reply: exchange.reply(turn) }),
      );
    // A route that wraps the model's may change what it is given.
    const { status, headers, text } = kept.reply;
    return { status, headers: { ...headers }, text };
  };
}

/** Every provider takes text as a string or as a list of parts. */
export const Content = z
  .union([z.string(), z.array(z.object({ type: z.string().optional(), text: z.string().optional() }))])
  .nullish();

export function eventStream(frames: string[]): Reply {
  const text = frames.map((frame) => `${frame}\n\n`).join('');
  return { status: 200, headers: { 'content-type': 'text/event-stream' }, text };
}

export function namedEvents(events: Chunk[]): Reply {
  return eventStream(events.map((event) => `event: ${String(event.type)}\ndata: ${JSON.stringify(event)}`));
}
