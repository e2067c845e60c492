import { json } from '../../../stubs/stub.ts';
import { atWrites, type Fault, insteadOfReply } from './fault.ts';

export const errorAfterCommit: Fault = {
  variantsAt: atWrites,
  inject: insteadOfReply({ kind: 'reply', reply: json({ error: { message: 'Internal error.' } }, 500) }),
  story: 'answered 500',
};
