import { onceKnown } from '../transports/transport.ts';
import { atAnyCall, type Fault } from './fault.ts';

export const garbledReply: Fault = {
  variantsAt: atAnyCall,
  inject: ({ handle }) =>
    onceKnown(handle(), (outcome) => {
      if (outcome.kind !== 'reply') return outcome;
      const { status, headers, text } = outcome.reply;
      const { 'content-length': _whole, ...rest } = headers;
      return { kind: 'reply', reply: { status, headers: rest, text: text.slice(0, text.length / 2) } };
    }),
  story: 'reply cut in half',
};
