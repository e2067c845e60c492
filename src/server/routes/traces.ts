import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { OWN_STORE } from '../../config/governance.ts';
import { parseOrThrow } from '../../config/problems.ts';
import { RepeatFinder } from '../../effects/repeated-writes.ts';
import { ConflictError, InputError, NotFoundError } from '../../errors.ts';
import { describeRejection, TraceEvent, TraceId } from '../../policy/event.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import { Name } from '../../names.ts';
import { highestSensitivity, type Sensitivity } from '../../policy/policy.ts';
import { Purpose } from '../../roles.ts';
import { auditAlone } from '../../store/audit.ts';
import { highestClassOf, listTraces, readEvents, readTraces, type TraceFilter } from '../../store/traces.ts';
import { diagnose } from '../../traces/diagnose.ts';
import { MAX_BATCH_EVENTS } from '../../traces/limits.ts';
import { bodyOf, checkSpeaksFor, permit } from '../access.ts';
import { checkClearance, clearedFor, type ReadingRight } from '../clearance.ts';
import type { Env, Services } from '../context.ts';
import { ingest } from '../ingest.ts';
import { sendJsonPieces, withList } from '../pieces.ts';
import { deleterOf, purgeNow } from './governance.ts';

const EXPORT_PAGE_EVENTS = 5000;
const CLASSES_PER_TURN = 20;

export const Batch = z.object({
  agent: Name.optional(),
  source: z.enum(['live', 'import']).default('live'),
  events: z.array(z.unknown()).max(MAX_BATCH_EVENTS),
});
export const Limit = z.coerce.number().int().min(1).max(100_000).default(50);
/** Where a page of the list ended: its last trace's start and id. */
export const ListCursor = z
  .string()
  .regex(/^\d{1,16}\.[0-9a-f]{32}$/, 'must be the `next` of an earlier page')
  .optional();
const Selection = z.object({
  ids: z.array(TraceId).max(1000).optional(),
  agent: Name.optional(),
  since: z.int().optional(),
});
export const DiagnosisRequest = Selection.extend({ acrossTraces: z.boolean().default(false) });
export const ExportRequest = Selection.extend({ after: TraceId.optional() });

/** Whole traces. With `next`, there may be more: ask again with it as `after`. */
export interface ExportPage {
  events: TraceEvent[];
  next?: string | undefined;
  /** Traces that were left out, since their class is above the caller's. */
  withheld?: number;
}

/** One request's reading of traces. */
interface Reading {
  ceiling: Sensitivity;
  /** The traces that the caller is cleared for. */
  traces(filter: TraceFilter): AsyncGenerator<TraceEvent[]>;
  withheld: number;
  /** Puts the highest class that was read on record. Call it before answering. */
  record(classes?: Sensitivity[]): Promise<void>;
}

export function traceRoutes(services: Services): Hono<Env> {
  const { project, store, keyring } = services;

  /** Refuses the request if it names a trace that the caller is not cleared for. */
  async function beginReading(c: Context<Env>, right: ReadingRight, named: string[] = []): Promise<Reading> {
    const { caller } = c.var;
    const purpose = parseOrThrow(Purpose, c.req.query('purpose'), 'purpose');
    const needed: Sensitivity[] = ['public'];
    for (const id of named) {
      const sensitivity = await highestClassOf(store, [traceIdOf(id)]);
      if (!sensitivity) throw noSuchTrace(id);
      if (needed.push(sensitivity) % CLASSES_PER_TURN === 0) await nextTurn();
    }
    await checkClearance(services, caller, right, highestSensitivity(needed), purpose);
    const cleared = clearedFor(services, caller, right);
    const seen = new Set<Sensitivity>();
    const reading: Reading = {
      ceiling: highestSensitivity(cleared),
      withheld: 0,
      async *traces(filter) {
        for await (const trace of readTraces(store, filter)) {
          const sensitivity = classOf(trace);
          if (cleared.includes(sensitivity)) {
            seen.add(sensitivity);
            yield trace;
          } else reading.withheld++;
        }
      },
      record(classes = [...seen]) {
        const object = classes.length > 0 ? highestSensitivity(classes) : null;
        return auditAlone(store, { actor: caller.name, action: right, object, purpose });
      },
    };
    return reading;
  }

  /** What a refused request was after, for the audit log. */
  async function classAskedFor(c: Context): Promise<Sensitivity | undefined> {
    const id = TraceId.safeParse(c.req.param('id')?.toLowerCase()).data;
    return id === undefined ? undefined : highestClassOf(store, [id]);
  }

  async function traceById(id: string): Promise<TraceEvent[]> {
    const events = await readEvents(store, { ids: [traceIdOf(id)] });
    if (events.length === 0) throw noSuchTrace(id);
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
      await ingest(services, admitted, source);
      return c.json({ accepted: admitted.length });
    })
    .get('/traces', permit(store, 'traces.read'), async (c) => {
      const limit = parseOrThrow(Limit, c.req.query('limit'), 'limit');
      const [time, id] = parseOrThrow(ListCursor, c.req.query('after'), 'after')?.split('.') ?? [];
      const reading = await beginReading(c, 'traces.read');
      const after = id === undefined ? undefined : { startedAt: Number(time), id };
      const traces = await listTraces(store, limit + 1, reading.ceiling, after);
      const last = traces.splice(limit).length > 0 ? traces.at(-1) : undefined;
      await reading.record(traces.map(({ sensitivity }) => sensitivity));
      return sendJsonPieces(c, withList({ next: last && `${last.startedAt}.${last.id}` }, 'traces', traces));
    })
    .post('/traces/diagnosis', permit(store, 'traces.read'), async (c) => {
      const { acrossTraces, ...filter } = await bodyOf(c, DiagnosisRequest);
      const reading = await beginReading(c, 'traces.read', filter.ids);
      const repeats = new RepeatFinder(services, acrossTraces);
      const diagnosis = {
        ...(await diagnose(repeats.watch(reading.traces(filter)))),
        ...(await repeats.findings()),
      };
      await reading.record();
      return c.json({ ...diagnosis, ...(reading.withheld > 0 && { withheld: reading.withheld }) });
    })
    .post('/traces/export', permit(store, 'traces.export'), async (c) => {
      const filter = await bodyOf(c, ExportRequest);
      const reading = await beginReading(c, 'traces.export', filter.after === undefined ? filter.ids : []);
      const page: ExportPage = { events: [] };
      for await (const trace of reading.traces(filter)) {
        for (const event of trace) page.events.push(event);
        if (page.events.length < EXPORT_PAGE_EVENTS) continue;
        page.next = trace[0]?.trace_id;
        break;
      }
      await reading.record();
      const fields = { next: page.next, ...(reading.withheld > 0 && { withheld: reading.withheld }) };
      return sendJsonPieces(c, withList(fields, 'events', page.events));
    })
    .get('/traces/:id', permit(store, 'traces.read', classAskedFor), async (c) => {
      const id = c.req.param('id').toLowerCase();
      const reading = await beginReading(c, 'traces.read', [id]);
      const events = await traceById(id);
      await reading.record([classOf(events)]);
      return c.json({ id, events });
    })
    .delete('/traces/:id', permit(store, 'traces.delete', classAskedFor), async (c) => {
      const id = c.req.param('id').toLowerCase();
      const events = await traceById(id);
      const deleter = deleterOf(c);
      const receipt = await purgeNow(services, deleter, { traces: [id] }, [OWN_STORE]);
      const held = receipt.stores.find(({ state }) => state === 'held');
      if (held) {
        await auditAlone(store, {
          ...deleter,
          action: 'traces.delete',
          object: classOf(events),
          outcome: 'denied',
        });
        throw new ConflictError(
          `The trace is under a legal hold. ${held.detail} ${receipt.id} waits for that.`,
        );
      }
      return c.json({ deleted: events.length - (await readEvents(store, { ids: [id] })).length, receipt });
    });
}

function traceIdOf(typed: string): string {
  return parseOrThrow(TraceId, typed.toLowerCase(), 'the trace id');
}

function noSuchTrace(id: string): NotFoundError {
  return new NotFoundError(`There is no trace ${id}. \`firebreak traces list\` shows the ids.`);
}

function classOf(trace: readonly TraceEvent[]): Sensitivity {
  return highestSensitivity(trace.map(({ sensitivity }) => sensitivity));
}
