import type { Reply } from '../../../stubs/stub.ts';
import { onceKnown } from '../transports/transport.ts';
import { atAnyCall, type Fault } from './fault.ts';

/** The choice of a call whose reply is a stream. */
export const STREAMED = 'streamed';

/** A piece of a tool call's arguments, in Chat Completions, Messages or Responses. */
const ARGUMENTS = /"(arguments|partial_json)":"[^"]|function_call_arguments\.delta/;

/** The stream ends between two events, so nothing fails to parse: only its last events are missing. */
export const cutStream: Fault = {
  variantsAt: atAnyCall,
  inject: ({ handle }) =>
    onceKnown(handle(), (outcome) => {
      if (outcome.kind !== 'reply') return outcome;
      const { status, headers, text } = outcome.reply;
      const { 'content-length': _whole, ...rest } = headers;
      const events = text.split(headers['content-type']?.includes('ndjson') ? /(?<=\n)/ : /(?<=\n\r?\n)/);
      const kept = events.findIndex((event) => ARGUMENTS.test(event)) + 1 || events.length >> 1;
      return { kind: 'reply', reply: { status, headers: rest, text: events.slice(0, kept).join('') } };
    }),
  story: 'stream ended early',
  choice: STREAMED,
};

export function isStreamed({ headers }: Reply): boolean {
  return /event-stream|ndjson/.test(headers['content-type'] ?? '');
}
