import { json } from '../../../stubs/stub.ts';
import { atAnyCall, type Fault } from './fault.ts';

export const rateLimit: Fault = {
  variantsAt: atAnyCall,
  inject: () => ({
    kind: 'reply',
    reply: json({ error: { message: 'Too many requests.' } }, 429, { 'retry-after': '1' }),
  }),
  story: 'answered 429',
};
