import { z } from 'zod';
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
import { InputError } from '../../errors.ts';
import { replayabilityOf } from '../../guard/replay/obstacles.ts';
import { TraceId } from '../../policy/event.ts';
import { Name } from '../../names.ts';
import { type Caller, Purpose } from '../../roles.ts';
import { auditAlone } from '../../store/audit.ts';
import { readCaseRows, traceIdsToDrawFrom } from '../../store/cases.ts';
import { write, type Writing } from '../../store/database.ts';
import { count } from '../../wording.ts';
import { checkClearance } from '../clearance.ts';
import type { Services } from '../context.ts';
import { beginIncidentRead, heldTrace } from '../incident-read.ts';
import { route } from '../route.ts';
import { traceById } from '../trace-read.ts';

const MAX_CASES_AT_ONCE = 1000;

const Sources = Amendment.extend({
  traces: z.array(TraceId).max(MAX_CASES_AT_ONCE).default([]),
  schedules: z
    .array(ScenarioRun.extend({ invariant: Name.optional() }))
    .max(MAX_CASES_AT_ONCE)
    .default([]),
});
const Ids = z.strictObject({ ids: z.array(CaseId).min(1).max(MAX_CASES_AT_ONCE) });
const CaseParams = { id: CaseId.describe('the case id') };

export interface FiledCase extends CaseSummary {
  isNew: boolean;
  /** What a replay will need and the trace lacks. */
  obstacles: string[];
}

export const datasetRoutes = [
  route('GET cases', {
    summary: 'List cases',
    right: 'cases.read',
    query: { state: z.enum(['candidate', 'confirmed', 'rejected', 'withdrawn']).optional() },
    handle: async ({ services, query }) => ({
      cases: (await readCaseRows(services.store, query.state)).map(summaryOf),
    }),
  }),
  route('POST cases', {
    summary: 'Make candidate cases from traces or schedules',
    right: 'cases.add',
    body: Sources,
    statuses: [201],
    handle: ({ services, caller, body }) =>
      fileAll(services, caller, body, (tx, id, amendment) => fromTrace(services, tx, id, amendment)),
  }),
  route('POST incidents/:id/cases', {
    summary: "Make candidate cases from traces of an incident's evidence",
    // Every role that may act on an incident may add a case.
    right: 'incidents.act',
    body: Sources,
    statuses: [201],
    async handle({ services, caller, params, body }) {
      const { project, keyring } = services;
      const incident = await beginIncidentRead(services, caller, params.id, 'evidence.read');
      return fileAll(services, caller, body, async (tx, id, amendment) => {
        const sources = { config: project.config, keyring, store: tx };
        return draftFromEvidence(sources, await heldTrace(tx, incident, id), amendment, {
          incident: incident.id,
        });
      });
    },
  }),
  route('POST cases/sample', {
    summary: 'Draw traces uniformly for the random slice',
    right: 'cases.add',
    body: Amendment.omit({ slice: true }).extend({
      size: z.int().min(1).max(MAX_CASES_AT_ONCE),
      seed: z.int().min(0),
      agent: Name.optional(),
      since: z.int().optional(),
    }),
    statuses: [201],
    async handle({ services, caller, body: { size, seed, agent, since, ...amendment } }) {
      const ids = await traceIdsToDrawFrom(services.store, { agent, since });
      if (ids.length < size)
        throw new InputError(
          `A sample of ${size} cannot be drawn from ${count(ids.length, 'trace')}. Ask for fewer, or widen the selection.`,
        );
      const draw = { seed, size, population: ids.length };
      const cases: FiledCase[] = [];
      // One transaction for each, so that a large draw never keeps a halt waiting.
      for (const id of drawSample(ids, size, seed)) {
        cases.push(
          await write(services.store, async (tx) =>
            file(tx, caller, await fromTrace(services, tx, id, { ...amendment, slice: 'random' }, draw)),
          ),
        );
      }
      return { cases, ...draw };
    },
  }),
  route('GET cases/:id', {
    summary: 'Read a case',
    right: 'cases.read',
    params: CaseParams,
    query: { purpose: Purpose },
    async handle({ services, caller, params, query }) {
      const { summary, filed } = await auditedRead(services, caller, params.id, query.purpose);
      return { ...summary, ...filed };
    },
  }),
  route('GET cases/:id/pinned', {
    summary: 'Read a case as a pinned version holds it',
    right: 'cases.read',
    params: CaseParams,
    query: { purpose: Purpose },
    handle: async ({ services, caller, params, query }) =>
      (await auditedRead(services, caller, params.id, query.purpose)).pinned,
  }),
  route('POST cases/confirm', {
    summary: 'Confirm or correct cases: all of them, or none',
    right: 'cases.confirm',
    body: Amendment.extend({ ...Ids.shape, input: ReviewedInput.optional(), reset: z.boolean().optional() }),
    handle({ services, caller, body: { ids, input, reset, ...amendment } }) {
      const sources = { config: services.project.config, keyring: services.keyring };
      const review = { reviewer: caller.name, amendment, input, reset };
      return decideAll(services, ids, (tx, id) => confirmCase(tx, sources, id, review));
    },
  }),
  route('POST cases/reject', {
    summary: 'Turn down or retire cases: all of them, or none',
    right: 'cases.confirm',
    body: Ids,
    handle: ({ services, caller, body }) =>
      decideAll(services, body.ids, (tx, id) => rejectCase(tx, id, caller.name)),
  }),
];

async function file(tx: Writing, caller: Caller, draft: Case): Promise<FiledCase> {
  const obstacles = draft.run.kind === 'replay' ? replayabilityOf(draft.run.recording).obstacles : [];
  return { ...(await fileCase(tx, draft, caller.name)), obstacles };
}

/** The trace is read in the transaction that copies it, so no purge can come in between. */
async function fromTrace(
  { project: { config }, keyring }: Services,
  tx: Writing,
  id: string,
  amendment: Amendment,
  draw?: Case['evidence']['draw'],
): Promise<Case> {
  return draftFromTrace({ config, keyring }, await traceById(tx, id), amendment, { draw });
}

/** Files a case for each source: all of them, or none. */
function fileAll(
  { project: { config }, store }: Services,
  caller: Caller,
  { traces, schedules, ...amendment }: z.infer<typeof Sources>,
  draftOf: (tx: Writing, traceId: string, amendment: Amendment) => Promise<Case>,
): Promise<{ cases: FiledCase[] }> {
  return write(store, async (tx) => {
    const cases: FiledCase[] = [];
    const add = async (draft: Case): Promise<void> => {
      await checkAgreesWithFiled(tx, config, draft.id, amendment);
      cases.push(await file(tx, caller, draft));
    };
    for (const id of traces) await add(await draftOf(tx, id, amendment));
    for (const { invariant, ...run } of schedules)
      await add(draftFromSchedule(config, run, amendment, { invariant }));
    return { cases };
  });
}

async function auditedRead(
  services: Services,
  caller: Caller,
  id: string,
  purpose: Purpose,
): ReturnType<typeof readCase> {
  const read = await readCase(services.store, id);
  await checkClearance(services, caller, 'traces.read', read.filed.sensitivity, purpose);
  await auditAlone(services.store, { actor: caller.name, action: 'cases.read', object: id, purpose });
  return read;
}

function decideAll(
  { store }: Services,
  ids: string[],
  decide: (tx: Writing, id: string) => Promise<CaseSummary>,
): Promise<{ cases: CaseSummary[] }> {
  return write(store, async (tx) => {
    const cases: CaseSummary[] = [];
    for (const id of ids) cases.push(await decide(tx, id));
    return { cases };
  });
}
