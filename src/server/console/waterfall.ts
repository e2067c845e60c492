import { Hono } from 'hono';
import { z } from 'zod';
import { parseOrThrow } from '../../config/problems.ts';
import { NotFoundError } from '../../errors.ts';
import { actKey, isDoneWrite } from '../../policy/acts.ts';
import { type TraceEvent, TraceId } from '../../policy/event.ts';
import { describeGap } from '../../policy/gaps.ts';
import { highestSensitivity } from '../../policy/policy.ts';
import { Purpose } from '../../policy/roles.ts';
import { audit } from '../../store/audit.ts';
import { write } from '../../store/database.ts';
import { readEvents } from '../../store/events.ts';
import { type Examination, examine } from '../../traces/examine.ts';
import { stagesOf } from '../../traces/stages.ts';
import { permit } from '../access.ts';
import type { Env, Services } from '../context.ts';

const Query = z.object({ purpose: Purpose });

export interface Span extends TraceEvent {
  depth: number;
  /** An earlier write of this trace had already done the same act. */
  isRepeat: boolean;
}

export interface Waterfall extends Omit<Examination, 'gaps'> {
  gaps: string[];
  /** Each after its parent. */
  spans: Span[];
}

/** One trace in the order that it is drawn, with its diagnosis. It is audited as any read of a trace is. */
export function waterfallRoutes({ store }: Services): Hono<Env> {
  return new Hono<Env>().get('/traces/:id/waterfall', permit(store, 'traces.read'), async (c) => {
    const { purpose } = parseOrThrow(Query, c.req.query(), 'query');
    const id = parseOrThrow(TraceId, c.req.param('id').toLowerCase(), 'the trace id');
    const events = await readEvents(store, { ids: [id] });
    if (events.length === 0) throw new NotFoundError('There is no such trace. It may have been purged.');
    const object = highestSensitivity(events.map(({ sensitivity }) => sensitivity));
    await write(store, (tx) =>
      audit(tx, { actor: c.var.caller.name, action: 'traces.read', object, purpose }),
    );
    return c.json(waterfallOf(events));
  });
}

function waterfallOf(events: readonly TraceEvent[]): Waterfall {
  const examination = examine(events);
  const done = new Set<string>();
  const spans = stagesOf(events).map(({ event, depth }) => {
    const act = isDoneWrite(event) ? actKey(event) : undefined;
    const isRepeat = act !== undefined && done.has(act);
    if (act !== undefined) done.add(act);
    return { ...event, depth, isRepeat };
  });
  return { ...examination, gaps: examination.gaps.map(describeGap), spans };
}
