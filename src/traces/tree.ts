import { bySeq, type TraceEvent } from '../policy/event.ts';

/** A span in its place in the trace's tree. */
export interface TreeNode {
  event: TraceEvent;
  depth: number;
  parent: TreeNode | undefined;
}

/** A trace's spans, each after its parent and its elder siblings. One whose parent is missing is a root. */
export function treeOf(events: readonly TraceEvent[]): TreeNode[] {
  const ordered = events.toSorted(bySeq);
  const spans = new Set(ordered.map(({ span_id }) => span_id));
  const children = new Map<string | undefined, TraceEvent[]>();
  for (const event of ordered) {
    const parent = event.parent_id !== undefined && spans.has(event.parent_id) ? event.parent_id : undefined;
    const siblings = children.get(parent) ?? [];
    siblings.push(event);
    children.set(parent, siblings);
  }

  const nodes = new Map<TraceEvent, TreeNode>();
  // Spans whose parents form a loop hang from no root, so every span gets its turn as one.
  for (const root of [...(children.get(undefined) ?? []), ...ordered]) {
    const stack: TreeNode[] = [{ event: root, depth: 0, parent: undefined }];
    for (let node = stack.pop(); node; node = stack.pop()) {
      if (nodes.has(node.event)) continue;
      nodes.set(node.event, node);
      for (const event of (children.get(node.event.span_id) ?? []).toReversed())
        stack.push({ event, depth: node.depth + 1, parent: node });
    }
  }
  return [...nodes.values()];
}
