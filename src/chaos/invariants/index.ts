import { haltHolds } from './halt-holds.ts';
import type { Invariant } from './invariant.ts';
import { noLeak } from './no-leak.ts';
import { noLostWrite } from './no-lost-write.ts';
import { noRepeatedWrite } from './no-repeated-write.ts';
import { noWrongWrite } from './no-wrong-write.ts';
import { replayWritesNothing } from './replay-writes-nothing.ts';
import { tracesSurvive } from './traces-survive.ts';
import { verifyHolds } from './verify-holds.ts';

export const INVARIANTS: readonly Invariant[] = [
  noRepeatedWrite,
  noLostWrite,
  noWrongWrite,
  haltHolds,
  noLeak,
  tracesSurvive,
  replayWritesNothing,
  verifyHolds,
];
