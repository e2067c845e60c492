import type { Invariant } from './invariant.ts';

export const haltHolds: Invariant = {
  name: 'halt-holds',
  appliesTo: ({ halt }) => halt !== undefined,
  check({ calls }) {
    const write = calls.find(({ isAfterHalt, handling }) => isAfterHalt && handling === 'committed');
    if (!write) return undefined;
    const halted = calls.find(({ stacked }) => stacked?.fault === 'halt');
    return write.pod === halted?.pod
      ? `${write.site} was sent after the halt, and committed. Check the halt before each attempt, retries included, and do not cache the answer.`
      : `Another pod sent ${write.site} after the halt, and it committed. Keep the halt where it outlives the pod, and have a new pod check it before it writes.`;
  },
};
