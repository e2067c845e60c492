import type { Stage } from './stages.ts';

/** Where a trace's time went. The three parts add up to the total. */
export interface TimeSplit {
  totalMs: number;
  modelMs: number;
  toolMs: number;
  otherMs: number;
}

/**
 * Counts each moment once: for the model while any model call is under way, a sub-agent's included, and
 * otherwise for tools while any tool call is.
 */
export function timeSplit(stages: readonly Stage[]): TimeSplit {
  // Some libraries wrap a whole turn, its tools included, in a model span.
  const wrappers = new Set<Stage>();
  for (const stage of stages.toReversed()) {
    const isCall = stage.event.kind === 'model' || stage.event.kind === 'tool';
    if (stage.parent && (isCall || wrappers.has(stage))) wrappers.add(stage.parent);
  }
  const models = stages.filter((stage) => stage.event.kind === 'model' && !wrappers.has(stage));
  const modelMs = covered(models);
  const callMs = covered([...models, ...stages.filter(({ event }) => event.kind === 'tool')]);
  const start = stages.reduce((first, { event }) => Math.min(first, event.started_at), Infinity);
  const totalMs = stages.reduce(
    (most, { event }) => Math.max(most, event.started_at + event.duration_ms - start),
    0,
  );
  return { totalMs, modelMs, toolMs: callMs - modelMs, otherMs: totalMs - callMs };
}

function covered(stages: readonly Stage[]): number {
  let total = 0;
  let reached = 0;
  for (const { event } of stages.toSorted((a, b) => a.event.started_at - b.event.started_at)) {
    const end = event.started_at + event.duration_ms;
    total += Math.max(0, end - Math.max(reached, event.started_at));
    reached = Math.max(reached, end);
  }
  return total;
}
