import { bySeq, type TraceEvent } from '../policy/event.ts';

/** A span in its place in the trace's tree. */
export interface Stage {
  event: TraceEvent;
  depth: number;
  parent: Stage | undefined;
}

/** A trace's spans, each after its parent and its elder siblings. One whose parent is missing is a root. */
export function stagesOf(events: readonly TraceEvent[]): Stage[] {
  const ordered = events.toSorted(bySeq);
  const spans = new Set(ordered.map(({ span_id }) => span_id));
  const children = new Map<string | undefined, TraceEvent[]>();
  for (const event of ordered) {
    const parent = event.parent_id !== undefined && spans.has(event.parent_id) ? event.parent_id : undefined;
    const siblings = children.get(parent) ?? [];
    siblings.push(event);
    children.set(parent, siblings);
  }

  const stages = new Map<TraceEvent, Stage>();
  // Spans whose parents form a loop hang from no root, so every span gets its turn as one.
  for (const root of [...(children.get(undefined) ?? []), ...ordered]) {
    const stack: Stage[] = [{ event: root, depth: 0, parent: undefined }];
    for (let stage = stack.pop(); stage; stage = stack.pop()) {
      if (stages.has(stage.event)) continue;
      stages.set(stage.event, stage);
      for (const event of (children.get(stage.event.span_id) ?? []).toReversed())
        stack.push({ event, depth: stage.depth + 1, parent: stage });
    }
  }
  return [...stages.values()];
}
