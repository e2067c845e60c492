import assert from 'node:assert';
import { z } from 'zod';
import { stemOf } from '../../config/shipped.ts';
import { digest } from '../../digest.ts';
import { InputError, NotFoundError } from '../../errors.ts';
import { checkAgentIsKnown } from '../../halts/agents.ts';
import { correctIncident } from '../../incidents/correcting.ts';
import { commitDecision } from '../../incidents/commit.ts';
import { decide, Decision, Reason, Verb } from '../../incidents/decisions.ts';
import { cancelIncident, closeIncident } from '../../incidents/ending.ts';
import { agentsOf, stepOf } from '../../incidents/incident.ts';
import { completeInputs, GivenInputs } from '../../incidents/inputs.ts';
import { findEarlier, openIncidents, type Opening } from '../../incidents/open.ts';
import { type Preview, previewPlans } from '../../incidents/plans.ts';
import { toHtml } from '../../incidents/report/html.ts';
import { toMarkdown } from '../../incidents/report/markdown.ts';
import { postmortem } from '../../incidents/report/postmortem.ts';
import { Runbook } from '../../incidents/runbook.ts';
import { checkRunbook } from '../../incidents/runbook-check.ts';
import { listRunbooks, runbookNamed } from '../../incidents/runbook-files.ts';
import { listIncidents, viewIncident } from '../../incidents/views.ts';
import type { Caller } from '../../roles.ts';
import { readErasable } from '../../store/erasables.ts';
import { addToTimeline } from '../../store/timeline.ts';
import { checkRight } from '../access.ts';
import type { Services } from '../context.ts';
import { route } from '../route.ts';

const MAX_NOTE_CHARACTERS = 50_000;

const RunRequest = z
  .object({
    /** A name, or from an administrator a whole runbook. */
    runbook: z.union([z.string(), Runbook]),
    inputs: GivenInputs.default({}),
    sinceMs: z.int().min(0).optional(),
  })
  .meta({ id: 'RunRequest' });

export const incidentRoutes = [
  route('GET runbooks', {
    summary: 'List runbooks',
    notes: '`broken` has those that cannot be started, each with the reason.',
    right: 'incidents.read',
    handle({ services }) {
      const files = listRunbooks(services.project, services.plugins);
      return {
        runbooks: files.flatMap(({ runbook, isShipped }) => {
          if (!runbook) return [];
          const { name, description, inputs, triggers } = runbook;
          return [{ name, description, inputs, triggers, isShipped }];
        }),
        broken: files.flatMap(({ file, error, isShipped }) =>
          error ? [{ name: stemOf(file), reason: error.message, isShipped }] : [],
        ),
      };
    },
  }),
  route('POST plans', {
    summary: 'Say what each step would change, and change nothing',
    notes: 'A whole runbook in place of a name also takes `runbooks.supply`.',
    right: 'incidents.act',
    body: RunRequest,
    async handle({ services, caller, body }): Promise<Preview> {
      const opening = await openingOf(services, caller, body);
      const { runbook, inputs, sinceMs } = opening;
      const earlier = await findEarlier(services.store, services, opening);
      return {
        runbook: runbook.name,
        joins: earlier?.takesJoins ? earlier.incident.id : null,
        steps: await previewPlans(services, runbook, inputs, sinceMs),
      };
    },
  }),
  route('POST incidents', {
    summary: 'Open an incident, or join the open one with the same runbook and inputs',
    notes: 'A whole runbook in place of a name also takes `runbooks.supply`.',
    right: 'incidents.act',
    body: RunRequest,
    statuses: [200, 201],
    async handle({ services, caller, body, c }) {
      const [opened] = await openIncidents(services, [await openingOf(services, caller, body)]);
      assert(opened);
      if (opened.outcome === 'opened') c.status(201);
      return opened;
    },
  }),
  route('GET incidents', {
    summary: 'List incidents, the open ones first',
    right: 'incidents.read',
    query: {
      limit: z.coerce.number<number | string>().int().min(1).max(100_000).default(1000),
      state: z.enum(['open', 'closed', 'cancelled']).optional(),
    },
    handle: async ({ services, query: { limit, state } }) => ({
      incidents: await listIncidents(services.store, limit, state),
    }),
  }),
  route('GET incidents/:id', {
    summary: 'Read an incident',
    right: 'incidents.read',
    handle: ({ services, caller, params }) => viewIncident(services, caller, params.id),
  }),
  route('GET incidents/:id/report', {
    summary: 'Draft a postmortem',
    right: 'incidents.read',
    async handle({ services, params }) {
      const document = await postmortem(services, params.id);
      return { markdown: toMarkdown(document), html: await toHtml(document) };
    },
  }),
  route('POST incidents/:id/steps/:step/:verb', {
    summary: 'Decide a step',
    notes:
      "A step's `mine` lists the decisions that the caller may make. To approve, send its plan's `digest` as `plan`.",
    right: 'incidents.act',
    params: { verb: Verb.describe('the decision') },
    body: Decision,
    async handle({ services, caller, params: { id, step, verb }, body }) {
      await decide(services, caller, id, step, verb, body);
      return viewIncident(services, caller, id);
    },
  }),
  route('POST incidents/:id/notes', {
    summary: 'Add a note to the timeline',
    right: 'incidents.act',
    body: z.object({
      text: z.string().trim().min(1).max(MAX_NOTE_CHARACTERS),
      step: z.string().optional(),
      id: z
        .string()
        .min(1)
        .max(100)
        .optional()
        .describe('A note that is sent again with this id is stored once.'),
    }),
    async handle({ services, caller, params: { id }, body: { text, step, id: key } }) {
      await commitDecision(services, caller, id, 'note', async (tx, incident) => {
        const noteId = key && digest([incident.id, caller.name, key, step ?? null, text]);
        if (noteId && (await readErasable(tx, noteId, z.string())) !== undefined) return;
        const entry = {
          kind: 'note',
          actor: caller.name,
          step: step && stepOf(incident, step).id,
          note: text,
        };
        await addToTimeline(tx, incident.id, entry, noteId);
      });
      return viewIncident(services, caller, id);
    },
  }),
  route('POST incidents/:id/inputs', {
    summary: 'Correct inputs, and send back the steps that used them',
    right: 'incidents.act',
    body: z.object({ inputs: GivenInputs, reason: Reason }),
    async handle({ services, caller, params: { id }, body }) {
      await correctIncident(services, caller, id, body);
      return viewIncident(services, caller, id);
    },
  }),
  route('POST incidents/:id/close', {
    summary: 'Read every proof again, and close the incident if nothing is left open',
    right: 'incidents.act',
    body: z.object({ reason: Reason.optional() }),
    async handle({ services, caller, params: { id }, body }) {
      await closeIncident(services, caller, id, body.reason);
      return viewIncident(services, caller, id);
    },
  }),
  route('POST incidents/:id/cancel', {
    summary: 'Abandon an incident and stop its commands; its halts stay',
    right: 'incidents.act',
    body: z.object({ reason: Reason }),
    async handle({ services, caller, params: { id }, body }) {
      await cancelIncident(services, caller, id, body.reason);
      return viewIncident(services, caller, id);
    },
  }),
  route('GET drill', {
    summary: 'Say how the drill that this server hosts stands',
    right: 'incidents.read',
    handle({ services: { drill } }) {
      if (drill) return drill();
      throw new NotFoundError('No drill is running. Start one with `firebreak drill --manual`.');
    },
  }),
];

async function openingOf(
  services: Services,
  caller: Caller,
  request: z.infer<typeof RunRequest>,
): Promise<Opening> {
  const { project, plugins, store } = services;
  if (typeof request.runbook !== 'string') {
    await checkRight(store, caller, 'runbooks.supply');
    const problems = checkRunbook(request.runbook, project, plugins);
    if (problems.length > 0)
      throw new InputError(problems.map(({ message }) => `On the server, ${message}`).join('\n'));
  }
  const runbook =
    typeof request.runbook === 'string' ? runbookNamed(project, plugins, request.runbook) : request.runbook;
  const inputs = completeInputs(runbook, request.inputs);
  for (const agent of agentsOf({ id: '', runbook, inputs })) await checkAgentIsKnown(services, agent);
  return { runbook, inputs, startedBy: caller.name, sinceMs: request.sinceMs };
}
