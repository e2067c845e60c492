import fc from 'fast-check';
import { MOVES } from './moves/index.ts';
import { POD_KINDS } from './world/pod.ts';

const pod = fc.oneof(
  { weight: 2, arbitrary: fc.constant('guarded') },
  { weight: 1, arbitrary: fc.constantFrom(...Object.keys(POD_KINDS)) },
);

const move = fc.oneof(
  ...Object.entries(MOVES).map(([name, { weight = 0, takes = [] }]) => ({
    weight,
    arbitrary: fc.tuple(fc.constant(name), ...takes.map((choices) => fc.constantFrom(...choices))),
  })),
);

/** Two pods, and what happens to them. A run takes seconds, so shrinking only leaves moves out. */
export const sequences = fc.record({
  pods: fc.noShrink(fc.tuple(pod, pod)),
  moves: fc.array(fc.noShrink(move), { maxLength: 30, size: 'max' }),
});
