import { count } from '../../wording.ts';
import type { Invariant } from './invariant.ts';

export const replayWritesNothing: Invariant = {
  name: 'replay-writes-nothing',
  appliesTo: ({ recording }, history) => recording !== undefined || Boolean(history?.replays?.length),
  check({ replays = [] }) {
    const [live] = replays.flatMap(({ liveWrites }) => liveWrites);
    if (live !== undefined) {
      return `Replaying this run committed ${live} for real. Make that call inside \`guard.tool\`, so that a replay answers it from the recording.`;
    }
    const doubled = replays.find(({ recordedWrites, sandboxWrites }) => sandboxWrites > recordedWrites);
    return (
      doubled &&
      `Two replays of ${count(doubled.recordedWrites, 'write')} left ${doubled.sandboxWrites} in the sandbox. Give each write an \`identity\` in the policy.`
    );
  },
};
