import { atAnyCall, type Fault, insteadOfReply } from './fault.ts';

export const reset: Fault = {
  variantsAt: atAnyCall,
  inject: insteadOfReply({ kind: 'close' }),
  story: 'connection closed',
};
