import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { parseOrThrow } from '../../config/problems.ts';
import { InputError, NotFoundError } from '../../errors.ts';
import { describeRejection, TraceEvent, TraceId } from '../../policy/event.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import { Name } from '../../policy/names.ts';
import { highestSensitivity } from '../../policy/policy.ts';
import { Purpose } from '../../policy/roles.ts';
import { audit } from '../../store/audit.ts';
import { write } from '../../store/database.ts';
import { addEvents, deleteTrace, listTraces, readEvents, readTraces } from '../../store/events.ts';
import { diagnose } from '../../traces/diagnose.ts';
import { MAX_BATCH_EVENTS } from '../../traces/limits.ts';
import { bodyOf, checkSpeaksFor, permit } from '../access.ts';
import type { Env, Services } from '../context.ts';

const EXPORT_PAGE_EVENTS = 5000;

const Batch = z.object({
  agent: Name.optional(),
  source: z.enum(['live', 'import']).default('live'),
  events: z.array(z.unknown()).max(MAX_BATCH_EVENTS),
});
const Limit = z.coerce.number().int().min(1).max(100_000).default(50);
const Selection = z.object({
  ids: z.array(TraceId).max(1000).optional(),
  agent: Name.optional(),
  since: z.int().optional(),
});
const DiagnosisRequest = Selection.extend({ acrossTraces: z.boolean().default(false) });
const ExportRequest = Selection.extend({ after: TraceId.optional() });

/** Whole traces. With `next`, there may be more: ask again with it as `after`. */
export interface ExportPage {
  events: TraceEvent[];
  next?: string | undefined;
}

export function traceRoutes({ project, store, keyring, metrics }: Services): Hono<Env> {
  /** A read is on record before it is answered. */
  async function auditRead(c: Context<Env>, object: string): Promise<void> {
    const purpose = parseOrThrow(Purpose, c.req.query('purpose'), 'purpose');
    await write(store, (tx) =>
      audit(tx, { actor: c.var.caller.name, action: 'traces.read', object, purpose }),
    );
  }

  async function traceById(id: string): Promise<TraceEvent[]> {
    const events = await readEvents(store, {
      ids: [parseOrThrow(TraceId, id.toLowerCase(), 'the trace id')],
    });
    if (events.length === 0)
      throw new NotFoundError(`There is no trace ${id}. \`firebreak traces list\` shows the ids.`);
    return events;
  }

  return new Hono<Env>()
    .post('/events', permit(store, 'events.add'), async (c) => {
      const { agent, source, events } = await bodyOf(c, Batch);
      checkSpeaksFor(c.var.caller, agent);
      const builder = new EventBuilder(project.config, keyring, agent);
      const admitted = events.map((candidate, index) => {
        const event = TraceEvent.safeParse(candidate);
        if (!event.success) throw new InputError(`events[${index}]: ${describeRejection(event.error)}.`);
        return builder.admit(event.data);
      });
      metrics.countRepeats(await write(store, (tx) => addEvents(tx, admitted)), source);
      return c.json({ accepted: admitted.length });
    })
    .get('/traces', permit(store, 'traces.read'), async (c) => {
      const limit = parseOrThrow(Limit, c.req.query('limit'), 'limit');
      await auditRead(c, 'list');
      return c.json({ traces: await listTraces(store, limit) });
    })
    .post('/traces/diagnosis', permit(store, 'traces.read'), async (c) => {
      const { acrossTraces, ...filter } = await bodyOf(c, DiagnosisRequest);
      for (const id of filter.ids ?? []) await traceById(id);
      await auditRead(c, 'diagnosis');
      return c.json(await diagnose(readTraces(store, filter), acrossTraces));
    })
    .post('/traces/export', permit(store, 'traces.read'), async (c) => {
      const filter = await bodyOf(c, ExportRequest);
      if (filter.after === undefined) for (const id of filter.ids ?? []) await traceById(id);
      await auditRead(c, 'export');
      const page: ExportPage = { events: [] };
      for await (const trace of readTraces(store, filter)) {
        for (const event of trace) page.events.push(event);
        if (page.events.length < EXPORT_PAGE_EVENTS) continue;
        page.next = trace[0]?.trace_id;
        break;
      }
      return c.json(page);
    })
    .get('/traces/:id', permit(store, 'traces.read'), async (c) => {
      const events = await traceById(c.req.param('id'));
      await auditRead(c, highestSensitivity(events.map(({ sensitivity }) => sensitivity)));
      return c.json({ id: c.req.param('id').toLowerCase(), events });
    })
    .delete('/traces/:id', permit(store, 'traces.delete'), async (c) => {
      const events = await traceById(c.req.param('id'));
      const object = highestSensitivity(events.map(({ sensitivity }) => sensitivity));
      const deleted = await write(store, async (tx) => {
        await audit(tx, { actor: c.var.caller.name, action: 'traces.delete', object });
        return deleteTrace(tx, c.req.param('id').toLowerCase());
      });
      return c.json({ deleted });
    });
}
