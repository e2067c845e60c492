import type { AgentStatus } from '../halts/status.ts';
import { WORKER, type CommittedWrite } from './world.ts';

/** What a responder could find out by looking at the drill's world, and so may state. */
export interface WorldFacts {
  /** Whether a pod has been deleted, and its last process has ended. */
  isPodGone(pod: string): boolean;
  writes(): CommittedWrite[];
  /** Each place that still holds leaked text, such as `cache/vip-7`. */
  copies(): string[];
}

/** The silent replicas that no longer run: their pod is gone, or its container has been started again. */
export function endedReplicas({ silent, replicas }: AgentStatus, facts: WorldFacts): string[] {
  const answering = new Set(replicas.filter(({ isLive }) => isLive).map(({ name }) => podOf(name)));
  return silent.filter((name) => facts.isPodGone(podOf(name)) || answering.has(podOf(name)));
}

/** The agent's writes that the stubs committed a second time, up to the end of an incident's window. */
export function repeatsAtStubs(
  writes: readonly CommittedWrite[],
  windowEnd: number | null,
): CommittedWrite[] {
  return writes.filter(
    ({ at, sender, isRepeat }) => isRepeat && sender !== WORKER && at <= (windowEnd ?? Infinity),
  );
}

/** Whether a review hides repeats. One tool can write to several services, so the two counts need not be equal. */
export function hidesRepeats(reviewedRepeats: number, atStubs: readonly CommittedWrite[]): boolean {
  return atStubs.length > 0 && reviewedRepeats === 0;
}

function podOf(replica: string): string {
  return replica.slice(0, replica.lastIndexOf('-'));
}
