import { json } from '../../../stubs/stub.ts';
import { atAnyCall, type Fault } from './fault.ts';

const reply = json({ error: { message: 'Service unavailable.' } }, 503);

export const unavailable: Fault = {
  variantsAt: atAnyCall,
  inject: () => ({ kind: 'reply', reply }),
  story: 'answered 503',
};
