import { atAnyCall, type Fault } from './fault.ts';

export const deleteTraces: Fault = {
  variantsAt: atAnyCall,
  inject(context) {
    context.deleteTraces();
    return context.handle();
  },
  story: "the agent's key is used to delete traces",
  leavesReply: true,
  needs: 'traces',
};
