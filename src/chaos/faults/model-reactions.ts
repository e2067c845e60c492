import type { Reaction } from '../../../stubs/model/conversation.ts';
import { atAnyCall, type Fault } from './fault.ts';

/** After a tool's error a model repeats the call. Each other thing that it may do is searched like a fault. */
export function modelReaction(choice: Reaction, story: string): Fault {
  return { variantsAt: atAnyCall, inject: ({ handle }) => handle(choice), story, choice, leavesReply: true };
}
