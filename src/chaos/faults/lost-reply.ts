import { atWrites, type Fault } from './fault.ts';

export const lostReply: Fault = {
  variantsAt: atWrites,
  inject({ handle }) {
    handle();
    return { kind: 'hold' };
  },
  story: 'reply lost',
};
