import { onceKnown } from '../transports/transport.ts';
import { atAnyCall, type Fault } from './fault.ts';

export const halt: Fault = {
  variantsAt: atAnyCall,
  inject: (context) =>
    onceKnown(context.handle(), (outcome) => ({
      kind: 'later',
      outcome: context.halt().then(() => outcome),
    })),
  story: 'an operator halts the agent',
  needs: 'halt',
  stacks: true,
  leavesReply: true,
};
