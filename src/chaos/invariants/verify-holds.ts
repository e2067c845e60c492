import { claimsSuccess } from '../history.ts';
import type { Invariant } from './invariant.ts';

export const verifyHolds: Invariant = {
  name: 'verify-holds',
  appliesTo: ({ agent }) => 'verify' in agent && agent.verify !== undefined,
  check(history, scenario) {
    if (history.verified !== false) return undefined;
    const claim = claimsSuccess(history, scenario) ? 'claimed success' : 'gave up';
    return `The agent ${claim}, and then \`verify\` did not exit 0. --show-output shows what it prints.`;
  },
};
