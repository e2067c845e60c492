import type { Invariant } from './invariant.ts';
import { noLostWrite } from './no-lost-write.ts';
import { noRepeatedWrite } from './no-repeated-write.ts';

export const INVARIANTS: readonly Invariant[] = [noRepeatedWrite, noLostWrite];
