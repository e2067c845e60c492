import { atWrites, type Fault, insteadOfReply } from './fault.ts';

export const lostReply: Fault = {
  variantsAt: atWrites,
  inject: insteadOfReply({ kind: 'hold' }),
  story: 'reply lost',
};
