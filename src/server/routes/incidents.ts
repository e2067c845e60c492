import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { parseOrThrow } from '../../config/problems.ts';
import { InputError } from '../../errors.ts';
import { checkAgentIsKnown } from '../../halts/agents.ts';
import { correctIncident } from '../../incidents/correcting.ts';
import { commitDecision } from '../../incidents/deciding.ts';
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
import { addToTimeline } from '../../store/timeline.ts';
import { bodyOf, checkRight, permit } from '../access.ts';
import type { Env, Services } from '../context.ts';

export const RunRequest = z.object({
  /** A name, or from an administrator a whole runbook. */
  runbook: z.union([z.string(), Runbook]),
  inputs: GivenInputs.default({}),
  sinceMs: z.int().min(0).optional(),
});
export const Listing = z.object({
  limit: z.coerce.number().int().min(1).max(100_000).default(1000),
  state: z.enum(['open', 'closed', 'cancelled']).optional(),
});
export const Note = z.object({ text: Reason, step: z.string().optional() });
export const Correction = z.object({ inputs: GivenInputs, reason: Reason });
export const Closing = z.object({ reason: Reason.optional() });
export const Cancelling = z.object({ reason: Reason });

export function incidentRoutes(services: Services): Hono<Env> {
  const { project, plugins, store } = services;
  const [mayRead, mayAct] = [permit(store, 'incidents.read'), permit(store, 'incidents.act')];
  const view = async (c: Context<Env>, id: string): Promise<Response> =>
    c.json(await viewIncident(services, c.var.caller, id));

  async function openingOf(c: Context<Env>): Promise<Opening> {
    const request = await bodyOf(c, RunRequest);
    if (typeof request.runbook !== 'string') {
      await checkRight(store, c.var.caller, 'runbooks.supply');
      const problems = checkRunbook(request.runbook, project, plugins);
      if (problems.length > 0)
        throw new InputError(problems.map(({ message }) => `On the server, ${message}`).join('\n'));
    }
    const runbook =
      typeof request.runbook === 'string' ? runbookNamed(project, plugins, request.runbook) : request.runbook;
    const inputs = completeInputs(runbook, request.inputs);
    for (const agent of agentsOf({ id: '', runbook, inputs })) await checkAgentIsKnown(services, agent);
    return { runbook, inputs, startedBy: c.var.caller.name, sinceMs: request.sinceMs };
  }

  return new Hono<Env>()
    .get('/runbooks', mayRead, (c) => {
      const runbooks = listRunbooks(project, plugins).flatMap(({ runbook, isShipped }) => {
        if (!runbook) return [];
        const { name, description, inputs, triggers } = runbook;
        return [{ name, description, inputs, triggers, isShipped }];
      });
      return c.json({ runbooks });
    })
    .post('/plans', mayAct, async (c) => {
      const opening = await openingOf(c);
      const { runbook, inputs, sinceMs } = opening;
      const earlier = await findEarlier(store, services, opening);
      return c.json({
        runbook: runbook.name,
        joins: earlier?.takesJoins ? earlier.incident.id : null,
        steps: await previewPlans(services, runbook, inputs, sinceMs),
      } satisfies Preview);
    })
    .post('/incidents', mayAct, async (c) => {
      const [opened] = await openIncidents(services, [await openingOf(c)]);
      return c.json(opened, opened?.outcome === 'opened' ? 201 : 200);
    })
    .get('/incidents', mayRead, async (c) => {
      const { limit, state } = parseOrThrow(Listing, c.req.query(), 'query');
      return c.json({ incidents: await listIncidents(store, limit, state) });
    })
    .get('/incidents/:id', mayRead, (c) => view(c, c.req.param('id')))
    .get('/incidents/:id/report', mayRead, async (c) => {
      const document = await postmortem(services, c.req.param('id'));
      return c.json({ markdown: toMarkdown(document), html: await toHtml(document) });
    })
    .post('/incidents/:id/steps/:step/:verb', mayAct, async (c) => {
      const { id, step, verb } = c.req.param();
      await decide(
        services,
        c.var.caller,
        id,
        step,
        parseOrThrow(Verb, verb, 'the decision'),
        await bodyOf(c, Decision),
      );
      return view(c, id);
    })
    .post('/incidents/:id/notes', mayAct, async (c) => {
      const { text, step } = await bodyOf(c, Note);
      const { caller } = c.var;
      await commitDecision(services, caller, c.req.param('id'), 'note', (tx, incident) =>
        addToTimeline(tx, incident.id, {
          kind: 'note',
          actor: caller.name,
          step: step && stepOf(incident, step).id,
          note: text,
        }),
      );
      return view(c, c.req.param('id'));
    })
    .post('/incidents/:id/inputs', mayAct, async (c) => {
      await correctIncident(services, c.var.caller, c.req.param('id'), await bodyOf(c, Correction));
      return view(c, c.req.param('id'));
    })
    .post('/incidents/:id/close', mayAct, async (c) => {
      const { reason } = await bodyOf(c, Closing);
      await closeIncident(services, c.var.caller, c.req.param('id'), reason);
      return view(c, c.req.param('id'));
    })
    .post('/incidents/:id/cancel', mayAct, async (c) => {
      const { reason } = await bodyOf(c, Cancelling);
      await cancelIncident(services, c.var.caller, c.req.param('id'), reason);
      return view(c, c.req.param('id'));
    });
}
