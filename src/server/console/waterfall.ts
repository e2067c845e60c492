import type { MiddlewareHandler } from 'hono';
import { z } from 'zod';
import { isRepeated, outcomeOf, type Repeat } from '../../effects/repeats.ts';
import { type Sources, StoredRepeats } from '../../effects/stored-repeats.ts';
import { isSentWrite } from '../../policy/acts.ts';
import { TraceEvent } from '../../policy/event.ts';
import { describeGap } from '../../policy/gaps.ts';
import { withActs } from '../../store/writes.ts';
import { type Examination, examine } from '../../traces/examine.ts';
import { treeOf } from '../../traces/tree.ts';

const Trace = z.object({ events: z.array(TraceEvent) });

export interface Span extends TraceEvent {
  depth: number;
  repeat: Repeat | null;
  /** It is a `certain` or a `possible` repeat. */
  isRepeat: boolean;
  /** The trace of the earlier write, which may be another. */
  repeatsIn?: string | undefined;
}

export interface Waterfall extends Omit<Examination, 'gaps'> {
  gaps: string[];
  /** Writes with no identity, which may be repeats unseen. */
  uncheckedWrites: number;
  /** Each after its parent. */
  spans: Span[];
}

/**
 * `?view=waterfall` gives a trace in the order that it is drawn, with its diagnosis. It reshapes the answer
 * of the ordinary read, so it shows no other trace's events, and leaves no less in the audit log.
 */
export function asWaterfall(sources: Sources): MiddlewareHandler {
  return async (c, next) => {
    await next();
    if (c.req.query('view') !== 'waterfall' || !c.res.ok) return;
    const trace = Trace.safeParse(await c.res.clone().json());
    if (trace.success) c.res = c.json(await waterfallOf(sources, trace.data.events));
  };
}

async function waterfallOf(sources: Sources, events: readonly TraceEvent[]): Promise<Waterfall> {
  const examination = examine(events);
  const writes = await withActs(sources.store, events.filter(isSentWrite));
  const repeats = await new StoredRepeats(sources).read(writes);
  const spans = treeOf(events).map(({ event, depth }) => {
    const { repeat = null, of: earlier } = repeats.of(event) ?? {};
    return { ...event, depth, repeat, isRepeat: isRepeated(repeat), repeatsIn: earlier?.trace_id };
  });
  const uncheckedWrites = writes.filter(
    ({ event, act }) => act === null && outcomeOf(event) !== 'failed',
  ).length;
  return { ...examination, gaps: examination.gaps.map(describeGap), uncheckedWrites, spans };
}
