import { replayabilityOf } from '../guard/replay/obstacles.ts';
import { callKey } from '../guard/replay/recording.ts';
import { bySeq, type Code, durationOf, type TraceEvent } from '../policy/event.ts';
import { type TraceGap, gapsOf } from '../policy/gaps.ts';
import { type TreeNode, treeOf } from './tree.ts';
import { type TimeSplit, timeSplit } from './time-split.ts';

/** Points at one event. */
export interface EventRef {
  spanId: string;
  kind: TraceEvent['kind'];
  name: string;
  code: Code;
  /** The names of the spans that it ran inside, outermost first. */
  within: string[];
}

/** A call that timed out and then succeeded, so that the run looks healthy. */
export interface HiddenTimeout {
  spanId: string;
  name: string;
  effect: TraceEvent['effect'];
  timeouts: number;
  lostMs: number;
}

/** What one trace shows. */
export interface Examination {
  id: string;
  agent: string;
  /** How the outermost span ended or, since a gateway sees no run, its last call. */
  outcome: Code | 'unfinished';
  time: TimeSplit;
  firstFailure: EventRef | undefined;
  hiddenTimeouts: HiddenTimeout[];
  gaps: TraceGap[];
  replay: { possible: boolean; obstacles: string[]; caveats: string[] };
}

export function examine(events: readonly TraceEvent[]): Examination {
  const nodes = treeOf(events);
  const root = nodes[0]?.event;
  const gaps = gapsOf(events);
  const last = root?.proxied ? nodes.at(-1)?.event : root;
  const replay = replayabilityOf(events);
  return {
    id: root?.trace_id ?? '',
    agent: root?.agent ?? '',
    outcome:
      !last || (last.proxied && last.unfinished) || gaps.some(({ kind }) => kind === 'unfinished-run')
        ? 'unfinished'
        : last.code,
    time: timeSplit(nodes),
    firstFailure: firstFailure(nodes),
    hiddenTimeouts: hiddenTimeouts(events),
    gaps,
    replay: { possible: replay.obstacles.length === 0, ...replay },
  };
}

/** The earliest failure with no other inside it: a run that fails because its tool did is not the cause. */
function firstFailure(nodes: readonly TreeNode[]): EventRef | undefined {
  const explained = new Set<TreeNode>();
  const hasFailed = ({ event }: TreeNode): boolean => event.code !== 'ok' && !event.input_required;
  for (const node of nodes.toReversed()) {
    if (node.parent && (hasFailed(node) || explained.has(node))) explained.add(node.parent);
  }
  const causes = nodes.filter((node) => hasFailed(node) && !explained.has(node));
  const [first] = causes.toSorted((a, b) => bySeq(a.event, b.event));
  if (!first) return undefined;
  const within: string[] = [];
  for (let node = first.parent; node; node = node.parent) within.push(node.event.name);
  const { span_id: spanId, kind, name, code } = first.event;
  return { spanId, kind, name, code, within: within.toReversed() };
}

function hiddenTimeouts(events: readonly TraceEvent[]): HiddenTimeout[] {
  const hidden: HiddenTimeout[] = [];
  const open = new Map<string, HiddenTimeout>();
  for (const event of events.toSorted(bySeq)) {
    const matters = event.code === 'timeout' || (event.code === 'ok' && open.size > 0);
    if (!matters || event.kind === 'run' || event.echo) continue;
    // A model may reword a write when it tries again, and its identity stays.
    const key = `${event.name} ${event.identity ?? callKey(event)}`;
    const earlier = open.get(key);
    if (event.code === 'timeout') {
      const { span_id: spanId, name, effect } = event;
      const { timeouts = 0, lostMs = 0 } = earlier ?? {};
      open.set(key, {
        spanId,
        name,
        effect,
        ...earlier,
        timeouts: timeouts + 1,
        lostMs: lostMs + (durationOf(event) ?? 0),
      });
    } else if (earlier) {
      hidden.push(earlier);
      open.delete(key);
    }
  }
  return hidden;
}
