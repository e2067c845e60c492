import type { MiddlewareHandler } from 'hono';
import { z } from 'zod';
import { actKey, mayHaveLanded } from '../../policy/acts.ts';
import { TraceEvent } from '../../policy/event.ts';
import { describeGap } from '../../policy/gaps.ts';
import { type Examination, examine } from '../../traces/examine.ts';
import { treeOf } from '../../traces/tree.ts';

const Trace = z.object({ events: z.array(TraceEvent) });

export interface Span extends TraceEvent {
  depth: number;
  /** An earlier write of this trace did the same act, or may have. */
  isRepeat: boolean;
}

export interface Waterfall extends Omit<Examination, 'gaps'> {
  gaps: string[];
  /** Each after its parent. */
  spans: Span[];
}

/**
 * `?view=waterfall` gives a trace in the order that it is drawn, with its diagnosis. It reshapes the answer
 * of the ordinary read, so it can never show more than that does, or leave less in the audit log.
 */
export const asWaterfall: MiddlewareHandler = async (c, next) => {
  await next();
  if (c.req.query('view') !== 'waterfall' || !c.res.ok) return;
  const trace = Trace.safeParse(await c.res.clone().json());
  if (trace.success) c.res = c.json(waterfallOf(trace.data.events));
};

function waterfallOf(events: readonly TraceEvent[]): Waterfall {
  const examination = examine(events);
  const done = new Set<string>();
  const spans = treeOf(events).map(({ event, depth }) => {
    const act = mayHaveLanded(event) ? actKey(event) : undefined;
    const isRepeat = act !== undefined && done.has(act);
    if (act !== undefined) done.add(act);
    return { ...event, depth, isRepeat };
  });
  return { ...examination, gaps: examination.gaps.map(describeGap), spans };
}
