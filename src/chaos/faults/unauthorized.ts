import { json } from '../../../stubs/stub.ts';
import { atAnyCall, type Fault } from './fault.ts';

/** A token that lapses in mid-run, which sends an agent down its path for signing in again. */
export const unauthorized: Fault = {
  variantsAt: atAnyCall,
  inject: () => ({
    kind: 'reply',
    reply: json({ error: { message: 'The access token has expired.' } }, 401, {
      'www-authenticate': 'Bearer error="invalid_token"',
    }),
  }),
  story: 'answered 401',
};
