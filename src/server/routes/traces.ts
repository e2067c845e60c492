import type { Context } from 'hono';
import { z } from 'zod';
import { OWN_STORE } from '../../config/governance.ts';
import { RepeatFinder } from '../../effects/repeated-writes.ts';
import { ConflictError, InputError } from '../../errors.ts';
import { Name } from '../../names.ts';
import { TIME_HEADER } from '../../policy/clock.ts';
import { describeRejection, TraceEvent, TraceId } from '../../policy/event.ts';
import { EventBuilder } from '../../policy/event-builder.ts';
import { Purpose } from '../../roles.ts';
import { auditAlone } from '../../store/audit.ts';
import { highestClassOf, readEvents } from '../../store/traces.ts';
import { diagnose } from '../../traces/diagnose.ts';
import { MAX_BATCH_EVENTS } from '../../traces/limits.ts';
import { checkSpeaksFor } from '../access.ts';
import { waterfallOf } from '../console/waterfall.ts';
import type { Services } from '../context.ts';
import { resolveId } from '../ids.ts';
import { ingest } from '../ingest.ts';
import { parseBody } from '../mount.ts';
import type { Receipt } from '../../purges/receipt.ts';
import type { PurgeOrder } from '../../purges/record.ts';
import { whenReady, withList } from '../pieces.ts';
import { MIB, route } from '../route.ts';
import { beginTraceRead, classOf, traceById } from '../trace-read.ts';
import { searchTraces, TraceSearch } from '../trace-search.ts';
import { DeletionPurpose, purgeNow } from './governance.ts';

const EXPORT_PAGE_EVENTS = 5000;

/** In a path, where a person may have pasted it in capitals. */
export const TypedTraceId = z.string().toLowerCase().pipe(TraceId).describe('the trace id');

const Batch = z.object({
  agent: Name.optional(),
  source: z.enum(['live', 'import']).default('live'),
  events: z.array(z.unknown()).max(MAX_BATCH_EVENTS),
});
const Selection = z.object({
  ids: z
    .array(z.string().regex(/^[0-9a-f-]{4,36}$/i, 'must be a trace id, or its first 4 or more hex digits'))
    .max(1000)
    .optional(),
  agent: Name.optional(),
  since: z.int().optional(),
});

export const traceRoutes = [
  route('POST events', {
    summary: 'Store events: all of them, or none',
    right: 'events.add',
    body: Batch.extend({ events: z.array(TraceEvent.meta({ id: 'Event' })).max(MAX_BATCH_EVENTS) }),
    // The usual complaint would quote an event's keys, which may be a payload's.
    readsOwnBody: true,
    maxBodyBytes: 16 * MIB,
    async handle({ services, caller, c }) {
      const { agent, source, events } = parseBody(Batch, await c.req.text());
      checkSpeaksFor(caller, agent);
      const builder = new EventBuilder(services.project.config, services.keyring, agent);
      const admitted = events.map((candidate, index) => {
        const event = TraceEvent.safeParse(candidate);
        if (!event.success) throw new InputError(`events[${index}]: ${describeRejection(event.error)}.`);
        return builder.admit(event.data);
      });
      await ingest(services, admitted, source);
      c.header(TIME_HEADER, String(Date.now()));
      return { accepted: admitted.length };
    },
  }),
  route('GET traces', {
    summary: 'List the newest traces',
    notes:
      'For older ones, give `next` as `after`. A search may end a page early, even with none. `withheld` counts those above your class.',
    right: 'traces.read',
    query: {
      purpose: Purpose,
      limit: z.coerce.number<number | string>().int().min(1).max(100_000).default(50),
      // The start and the id of a page's last trace.
      after: z
        .string()
        .regex(/^\d{1,16}\.[0-9a-f]{32}$/, 'must be the `next` of an earlier page')
        .transform((text) => ({ startedAt: Number.parseInt(text), id: text.slice(-32) }))
        .optional(),
      ...TraceSearch.shape,
    },
    async handle(request) {
      const read = await beginTraceRead(request, 'traces.read');
      const { traces, withheld, last } = await searchTraces(request.services, request.query, read.ceiling);
      await read.record(traces.map(({ sensitivity }) => sensitivity));
      const next = last && `${last.startedAt}.${last.id}`;
      return withList({ next, withheld: withheld || undefined }, 'traces', traces);
    },
  }),
  route('POST traces/diagnosis', {
    summary: 'Find first failures, hidden timeouts, gaps and repeated writes',
    right: 'traces.read',
    query: { purpose: Purpose },
    body: Selection.extend({ acrossTraces: z.boolean().default(false) }),
    async handle(request) {
      const { acrossTraces, ...filter } = await withWholeIds(request.services, request.body);
      const read = await beginTraceRead(request, 'traces.read', filter.ids);
      const repeats = new RepeatFinder(request.services, acrossTraces);
      return whenReady(
        diagnose(repeats.watch(read.traces(filter))).then(async (diagnosis) => {
          const findings = await repeats.findings();
          await read.record();
          return { ...diagnosis, ...findings, ...read.withheld() };
        }),
      );
    },
  }),
  route('POST traces/export', {
    summary: 'Export a page of whole traces',
    notes:
      'While the answer has `next`, ask again with it as `after`. By default a viewer may export no class.',
    right: 'traces.export',
    query: { purpose: Purpose },
    body: Selection.extend({ after: TraceId.optional() }),
    async handle(request) {
      const filter = await withWholeIds(request.services, request.body);
      const read = await beginTraceRead(
        request,
        'traces.export',
        filter.after === undefined ? filter.ids : [],
      );
      const events: TraceEvent[] = [];
      let next: string | undefined;
      for await (const trace of read.traces(filter)) {
        for (const event of trace) events.push(event);
        if (events.length < EXPORT_PAGE_EVENTS) continue;
        next = trace[0]?.trace_id;
        break;
      }
      await read.record();
      return withList({ next, ...read.withheld() }, 'events', events);
    },
  }),
  route('GET traces/:id', {
    summary: 'Read a trace',
    notes: 'With `view=waterfall`, it comes in the order that it is drawn, with its diagnosis.',
    right: 'traces.read',
    objectOf: classAskedFor,
    params: { id: TypedTraceId },
    query: { purpose: Purpose, view: z.literal('waterfall').optional() },
    async handle(request) {
      const { services, params, query } = request;
      const read = await beginTraceRead(request, 'traces.read', [params.id]);
      const events = await traceById(services.store, params.id);
      await read.record([classOf(events)]);
      return query.view ? waterfallOf(services, events) : { id: params.id, events };
    },
  }),
  route('DELETE traces/:id', {
    summary: "Purge a trace from Firebreak's own store",
    right: 'traces.delete',
    objectOf: classAskedFor,
    params: { id: TypedTraceId },
    query: { purpose: DeletionPurpose },
    handle: ({ services, caller, params: { id }, query: { purpose } }) =>
      whenReady(deleteTrace(services, { actor: caller.name, purpose }, id)),
  }),
];

async function withWholeIds<Body extends z.infer<typeof Selection>>(
  { store }: Services,
  body: Body,
): Promise<Body> {
  return {
    ...body,
    ids: body.ids && (await Promise.all(body.ids.map((id) => resolveId(store, 'traces', id)))),
  };
}

async function deleteTrace(
  services: Services,
  deleter: Pick<PurgeOrder, 'actor' | 'purpose'>,
  id: string,
): Promise<{ deleted: number; receipt: Receipt }> {
  const { store } = services;
  const events = await traceById(store, id);
  const receipt = await purgeNow(services, deleter, { traces: [id] }, [OWN_STORE]);
  const held = receipt.stores.find(({ state }) => state === 'held');
  if (held) {
    const object = classOf(events);
    await auditAlone(store, { ...deleter, action: 'traces.delete', object, outcome: 'denied' });
    throw new ConflictError(`The trace is under a legal hold. ${held.detail} ${receipt.id} waits for that.`);
  }
  return { deleted: events.length - (await readEvents(store, { ids: [id] })).length, receipt };
}

async function classAskedFor({ store }: Services, c: Context): Promise<string | undefined> {
  const id = TypedTraceId.safeParse(c.req.param('id')).data;
  return id === undefined ? undefined : highestClassOf(store, [id]);
}
