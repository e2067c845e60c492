import type { Invariant } from './invariant.ts';

export const noLeak: Invariant = {
  name: 'no-leak',
  appliesTo: ({ secrets }) => Object.keys(secrets).length > 0,
  check({ leaks: [leak] = [] }) {
    return (
      leak &&
      `The value of ${leak.secret} reached ${leak.place}. Errors often quote the request that failed: pass on a code, not the message.`
    );
  },
};
