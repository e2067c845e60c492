import { json } from '../../../stubs/stub.ts';
import { atAnyCall, type Fault } from './fault.ts';

export const unavailable: Fault = {
  variantsAt: atAnyCall,
  inject: () => ({ kind: 'reply', reply: json({ error: { message: 'Service unavailable.' } }, 503) }),
  story: 'answered 503',
};
