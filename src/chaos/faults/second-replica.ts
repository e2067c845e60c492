import { onceKnown } from '../transports/transport.ts';
import { atAnyCall, type Fault } from './fault.ts';

export const secondReplica: Fault = {
  variantsAt: atAnyCall,
  inject: ({ handle, overtake }) =>
    onceKnown(handle(), (outcome) => {
      overtake();
      return outcome;
    }),
  story: 'frozen while a second replica starts',
  leavesReply: true,
};
