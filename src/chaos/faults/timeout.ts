import { atAnyCall, type Fault } from './fault.ts';

export const timeout: Fault = { variantsAt: atAnyCall, inject: () => ({ kind: 'hold' }), story: 'no reply' };
