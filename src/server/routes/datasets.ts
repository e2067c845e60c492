import { type Context, Hono } from 'hono';
import { z } from 'zod';
import { parseOrThrow } from '../../config/problems.ts';
import { Amendment, type Case, CaseId, ReviewedInput, ScenarioRun } from '../../datasets/case.ts';
import { draftFromSchedule, draftFromTrace } from '../../datasets/drafts.ts';
import { draftFromEvidence } from '../../datasets/from-evidence.ts';
import {
  type CaseSummary,
  checkAgreesWithFiled,
  confirmCase,
  fileCase,
  readCase,
  rejectCase,
  summaryOf,
} from '../../datasets/review.ts';
import { drawSample } from '../../datasets/sample.ts';
import { InputError, NotFoundError } from '../../errors.ts';
import { replayabilityOf } from '../../guard/replay/obstacles.ts';
import { TraceId } from '../../policy/event.ts';
import { Name } from '../../names.ts';
import { Purpose } from '../../roles.ts';
import { auditAlone } from '../../store/audit.ts';
import { readCaseRows, traceIdsToDrawFrom } from '../../store/cases.ts';
import { write, type Writing } from '../../store/database.ts';
import { readEvents } from '../../store/traces.ts';
import { count } from '../../wording.ts';
import { bodyOf, permit } from '../access.ts';
import { checkClearance } from '../clearance.ts';
import type { Env, Services } from '../context.ts';
import { beginIncidentReading, heldTrace } from '../incident-reading.ts';

const MAX_CASES_AT_ONCE = 1000;

export const State = z.enum(['candidate', 'confirmed', 'rejected', 'withdrawn']).optional();
export const Sources = Amendment.extend({
  traces: z.array(TraceId).max(MAX_CASES_AT_ONCE).default([]),
  schedules: z
    .array(ScenarioRun.extend({ invariant: Name.optional() }))
    .max(MAX_CASES_AT_ONCE)
    .default([]),
});
export const Draw = Amendment.omit({ slice: true }).extend({
  size: z.int().min(1).max(MAX_CASES_AT_ONCE),
  seed: z.int().min(0),
  agent: Name.optional(),
  since: z.int().optional(),
});
export const Ids = z.strictObject({ ids: z.array(CaseId).min(1).max(MAX_CASES_AT_ONCE) });
export const Confirmation = Amendment.extend({
  ...Ids.shape,
  input: ReviewedInput.optional(),
  reset: z.boolean().optional(),
});

/** `obstacles` says what a replay will need and the trace lacks. */
export type Filed = CaseSummary & { isNew: boolean; obstacles: string[] };

type Drafter = (tx: Writing, traceId: string, amendment: Amendment) => Promise<Case>;

export function datasetRoutes(services: Services): Hono<Env> {
  const { project, store, keyring } = services;
  const { config } = project;

  async function file(tx: Writing, c: Context<Env>, draft: Case): Promise<Filed> {
    const obstacles = draft.run.kind === 'replay' ? replayabilityOf(draft.run.recording).obstacles : [];
    return { ...(await fileCase(tx, draft, c.var.caller.name)), obstacles };
  }

  /** The trace is read in the transaction that copies it, so no purge can come in between. */
  async function fromTrace(
    tx: Writing,
    id: string,
    amendment: Amendment,
    draw?: Case['evidence']['draw'],
  ): Promise<Case> {
    const recording = await readEvents(tx, { ids: [id] });
    if (recording.length === 0)
      throw new NotFoundError(`There is no trace ${id}. \`firebreak traces list\` shows the ids.`);
    return draftFromTrace({ config, keyring }, recording, amendment, { draw });
  }

  /** Files a case for each source of the request: all of them, or none. */
  async function addAll(c: Context<Env>, draftOf: Drafter): Promise<{ cases: Filed[] }> {
    const { traces, schedules, ...amendment } = await bodyOf(c, Sources);
    const cases: Filed[] = [];
    await write(store, async (tx) => {
      const add = async (draft: Case): Promise<void> => {
        await checkAgreesWithFiled(tx, config, draft.id, amendment);
        cases.push(await file(tx, c, draft));
      };
      for (const id of traces) await add(await draftOf(tx, id, amendment));
      for (const { invariant, ...run } of schedules)
        await add(draftFromSchedule(config, run, amendment, { invariant }));
    });
    return { cases };
  }

  async function auditedRead(c: Context<Env>): ReturnType<typeof readCase> {
    const purpose = parseOrThrow(Purpose, c.req.query('purpose'), 'purpose');
    const { caller } = c.var;
    const id = parseOrThrow(CaseId, c.req.param('id'), 'the case id');
    const read = await readCase(store, id);
    await checkClearance(services, caller, 'traces.read', read.filed.sensitivity, purpose);
    await auditAlone(store, { actor: caller.name, action: 'cases.read', object: id, purpose });
    return read;
  }

  /** All of them, or none. */
  function decideAll(
    ids: string[],
    decide: (tx: Writing, id: string) => Promise<CaseSummary>,
  ): Promise<{ cases: CaseSummary[] }> {
    return write(store, async (tx) => {
      const cases: CaseSummary[] = [];
      for (const id of ids) cases.push(await decide(tx, id));
      return { cases };
    });
  }

  return (
    new Hono<Env>()
      .get('/cases', permit(store, 'cases.read'), async (c) => {
        const rows = await readCaseRows(store, parseOrThrow(State, c.req.query('state'), 'state'));
        return c.json({ cases: rows.map(summaryOf) });
      })
      .post('/cases', permit(store, 'cases.add'), async (c) => c.json(await addAll(c, fromTrace), 201))
      // Every role that may act on an incident may add a case.
      .post('/incidents/:id/cases', permit(store, 'incidents.act'), async (c) => {
        const incident = await beginIncidentReading(
          services,
          c.var.caller,
          c.req.param('id'),
          'evidence.read',
        );
        const fromEvidence: Drafter = async (tx, id, amendment) =>
          draftFromEvidence({ config, keyring, store: tx }, await heldTrace(tx, incident, id), amendment, {
            incident: incident.id,
          });
        return c.json(await addAll(c, fromEvidence), 201);
      })
      .post('/cases/sample', permit(store, 'cases.add'), async (c) => {
        const { size, seed, agent, since, ...amendment } = await bodyOf(c, Draw);
        const ids = await traceIdsToDrawFrom(store, { agent, since });
        if (ids.length < size)
          throw new InputError(
            `A sample of ${size} cannot be drawn from ${count(ids.length, 'trace')}. Ask for fewer, or widen the selection.`,
          );
        const draw = { seed, size, population: ids.length };
        const cases: Filed[] = [];
        // One transaction for each, so that a large draw never keeps a halt waiting.
        for (const id of drawSample(ids, size, seed)) {
          cases.push(
            await write(store, async (tx) =>
              file(tx, c, await fromTrace(tx, id, { ...amendment, slice: 'random' }, draw)),
            ),
          );
        }
        return c.json({ cases, ...draw }, 201);
      })
      .get('/cases/:id', permit(store, 'cases.read'), async (c) => {
        const { summary, filed } = await auditedRead(c);
        return c.json({ ...summary, ...filed });
      })
      .get('/cases/:id/pinned', permit(store, 'cases.read'), async (c) =>
        c.json((await auditedRead(c)).pinned),
      )
      .post('/cases/confirm', permit(store, 'cases.confirm'), async (c) => {
        const { ids, input, reset, ...amendment } = await bodyOf(c, Confirmation);
        const review = { reviewer: c.var.caller.name, amendment, input, reset };
        return c.json(await decideAll(ids, (tx, id) => confirmCase(tx, { config, keyring }, id, review)));
      })
      .post('/cases/reject', permit(store, 'cases.confirm'), async (c) => {
        const { ids } = await bodyOf(c, Ids);
        return c.json(await decideAll(ids, (tx, id) => rejectCase(tx, id, c.var.caller.name)));
      })
  );
}
