import { InputError } from '../../errors.ts';
import type { TraceEvent } from '../../policy/event.ts';
import { count } from '../../wording.ts';
import { compare, type ReplayResult } from './compare.ts';
import type { LiveRead } from './live-reads.ts';
import type { ReplayPlan } from './plan.ts';
import type { ReplayOutput } from './player.ts';
import { replayScope } from './session.ts';

/**
 * Runs `agent` against a recording. Inside it, `guard.run` is handed the recorded input, and guarded models
 * and tools give their recorded answers without being called.
 */
export async function replay(plan: ReplayPlan, agent: () => unknown): Promise<ReplayResult> {
  const traces = new Set(plan.recording.map(({ trace_id }) => trace_id)).size;
  if (traces !== 1)
    throw new InputError(
      `The recording holds ${count(traces, 'trace')}. Pass the events of one \`trace_id\`.`,
    );
  const events: TraceEvent[] = [];
  const liveReads: LiveRead[] = [];
  const output: ReplayOutput = {
    event: (event) => events.push(event),
    liveRead: (read) => liveReads.push(read),
  };
  try {
    await replayScope.run({ plan, output }, agent);
  } catch (error) {
    // A run that throws is recorded as failed, and compared like any other. This one never began.
    if (events.length === 0) throw error;
  }
  return compare(plan, { events, liveReads, isolation: 'none' });
}
