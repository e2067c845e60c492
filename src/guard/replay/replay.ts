import type { TraceEvent } from '../../policy/event.ts';
import { compare, type ReplayResult } from './compare.ts';
import { type ReplayPlan, replayScope, ReplaySession } from './session.ts';

/**
 * Runs `agent` against a recording. Inside it, `guard.run` is handed the recorded input and guarded tools
 * give their recorded answers without being called.
 */
export async function replay(plan: ReplayPlan, agent: () => unknown): Promise<ReplayResult> {
  const events: TraceEvent[] = [];
  try {
    await replayScope.run(new ReplaySession(plan, (event) => events.push(event)), agent);
  } catch (error) {
    // A run that throws is recorded as failed, and compared like any other. This one never began.
    if (events.length === 0) throw error;
  }
  return compare(plan.recording, events);
}
