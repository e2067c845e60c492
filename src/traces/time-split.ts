import { durationOf, type TraceEvent } from '../policy/event.ts';
import type { TreeNode } from './tree.ts';

/** Where a trace's time went. The three parts add up to the total. */
export interface TimeSplit {
  totalMs: number;
  modelMs: number;
  toolMs: number;
  otherMs: number;
  /** Spans of unknown duration, which the figures leave out. */
  untimed: number;
}

/**
 * Counts each moment once: for the model while any model call is under way, a sub-agent's included, and
 * otherwise for tools while any tool call is.
 */
export function timeSplit(nodes: readonly TreeNode[]): TimeSplit {
  // Some libraries wrap a whole turn, its tools included, in a model span.
  const wrappers = new Set<TreeNode>();
  for (const node of nodes.toReversed()) {
    const isCall = node.event.kind === 'model' || node.event.kind === 'tool';
    if (node.parent && (isCall || wrappers.has(node))) wrappers.add(node.parent);
  }
  const models = nodes.filter((node) => node.event.kind === 'model' && !wrappers.has(node));
  const modelMs = covered(models);
  const callMs = covered([...models, ...nodes.filter(({ event }) => event.kind === 'tool')]);
  const start = nodes.reduce((first, { event }) => Math.min(first, event.started_at), Infinity);
  const totalMs = nodes.reduce((most, { event }) => Math.max(most, endOf(event) - start), 0);
  const untimed = nodes.filter(({ event }) => durationOf(event) === undefined).length;
  return { totalMs, modelMs, toolMs: callMs - modelMs, otherMs: totalMs - callMs, untimed };
}

function endOf(event: TraceEvent): number {
  return event.started_at + (durationOf(event) ?? 0);
}

function covered(nodes: readonly TreeNode[]): number {
  let total = 0;
  let reached = 0;
  for (const { event } of nodes.toSorted((a, b) => a.event.started_at - b.event.started_at)) {
    const end = endOf(event);
    total += Math.max(0, end - Math.max(reached, event.started_at));
    reached = Math.max(reached, end);
  }
  return total;
}
