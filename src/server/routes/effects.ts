import { z } from 'zod';
import { reviewInPages } from '../../incidents/effect-pages.ts';
import { type Review, reviewOf } from '../../incidents/effects.ts';
import { effectsCsv, refusedCsv } from '../../incidents/effects-csv.ts';
import { readIncident } from '../../incidents/incident.ts';
import { refusedIn } from '../../incidents/refused.ts';
import { DispositionRequest, dispose, widenWindow } from '../../incidents/review.ts';
import { bundleText, readHeads } from '../../store/evidence.ts';
import { whatDidItDo } from '../console/answers.ts';
import type { Assessment } from '../console/assessment.ts';
import { beginIncidentRead, heldTrace } from '../incident-read.ts';
import { withList, withLongItems, withText } from '../pieces.ts';
import { route } from '../route.ts';
import { reversalRoutes } from './reversals.ts';
import { TypedTraceId } from './traces.ts';

const Selection = z.object({
  ids: z
    .string()
    .transform((ids) => ids.split(','))
    .optional()
    .describe('With commas between.'),
  repeats: z
    .stringbool()
    .meta({ type: 'boolean', description: 'Only certain and possible repeats.' })
    .optional(),
  tool: z.string().optional(),
});

const { ids, tool } = Selection.shape;

/** What an incident's agents did. */
export const effectRoutes = [
  route('GET incidents/:id/effects', {
    summary: "List the writes of an incident's window",
    notes: '`next` is the `offset` of the next page, if there is one.',
    right: 'traces.read',
    query: {
      ...Selection.shape,
      limit: z.coerce.number<number | string>().int().min(0).optional().describe('Left out, all are listed.'),
      offset: z.coerce.number<number | string>().int().min(0).default(0),
    },
    async handle({ services, caller, params, query: { limit = Infinity, offset, ...selection } }) {
      const incident = await beginIncidentRead(services, caller, params.id, 'effects.read');
      if (limit === Infinity && offset === 0) {
        const { pages, ...review } = await reviewInPages(services, incident, selection);
        return withList(assessed(review), 'effects', pages);
      }
      const end = offset + limit;
      const { effects, ...review } = await reviewOf(services, incident, { ...selection, most: end + 1 });
      const next = end < effects.length ? end : undefined;
      return withList(assessed(review, next), 'effects', effects.slice(offset, end));
    },
  }),
  route('GET incidents/:id/effects/revealed', {
    summary: 'Give those writes as CSV, with references revealed',
    right: 'incidents.act',
    query: Selection.shape,
    async handle({ services, caller, params, query }) {
      const incident = await beginIncidentRead(services, caller, params.id, 'effects.reveal');
      const { csv, ...rest } = await effectsCsv(services, incident, query);
      return withText(rest, 'csv', csv);
    },
  }),
  route('GET incidents/:id/refused', {
    summary: 'List the work that was turned away, and has not succeeded since',
    right: 'traces.read',
    query: { ids, tool },
    async handle({ services, caller, params, query }) {
      const incident = await beginIncidentRead(services, caller, params.id, 'effects.read');
      const { effects, ...rest } = await refusedIn(services, incident, query);
      return withList(rest, 'effects', effects);
    },
  }),
  route('GET incidents/:id/refused/revealed', {
    summary: 'Give that work as CSV, with references revealed',
    right: 'incidents.act',
    query: { ids, tool },
    async handle({ services, caller, params, query }) {
      const incident = await beginIncidentRead(services, caller, params.id, 'effects.reveal');
      const { effects, ...rest } = await refusedIn(services, incident, query);
      return withText(rest, 'csv', refusedCsv(effects, services.keyring));
    },
  }),
  ...reversalRoutes,
  route('GET incidents/:id/evidence', {
    summary: 'Read the evidence bundles',
    right: 'incidents.act',
    async handle({ services, caller, params }) {
      const { id } = await beginIncidentRead(services, caller, params.id, 'evidence.read');
      const bundles = (await readHeads(services.store, id)).map((head) =>
        withText({ agent: head.agent, hash: head.hash }, 'bundle', bundleText(services.store, head)),
      );
      return withLongItems('evidence', bundles);
    },
  }),
  route('GET incidents/:id/evidence/:trace', {
    summary: 'Read one trace from the evidence',
    right: 'incidents.act',
    params: { trace: TypedTraceId },
    async handle({ services, caller, params: { id, trace } }) {
      const incident = await beginIncidentRead(services, caller, id, 'evidence.read');
      return { id: trace, events: await heldTrace(services.store, incident, trace) };
    },
  }),
  route('POST incidents/:id/dispositions', {
    summary: 'Give writes a disposition',
    right: 'incidents.act',
    body: DispositionRequest,
    handle: ({ services, caller, params, body }) => dispose(services, caller, params.id, body),
  }),
  route('POST incidents/:id/window', {
    summary: "Widen an incident's window",
    right: 'incidents.act',
    body: z.object({ sinceMs: z.int().min(0) }),
    async handle({ services, caller, params: { id }, body }) {
      await widenWindow(services, caller, id, body.sinceMs);
      return { windowStart: (await readIncident(services.store, id)).windowStart };
    },
  }),
];

type Summary = Omit<Review, 'effects'>;

function assessed(
  review: Summary,
  next?: number,
): Summary & { assessment: Assessment; next?: number | undefined } {
  return { ...review, assessment: whatDidItDo(review), next };
}
