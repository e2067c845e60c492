import { z } from 'zod';
import { Case, CaseId } from '../../datasets/case.ts';
import { Purpose } from '../../roles.ts';
import { Confirmation, Draw, Ids, Sources, State } from '../routes/datasets.ts';
import { count, flag, text, texts, time } from './answers.ts';
import type { Operations } from './operation.ts';

const CaseSummary = z
  .object({
    ...Case.pick({ slice: true, failureClass: true, sensitivity: true }).partial().shape,
    id: CaseId,
    state: State.unwrap(),
    kind: text.optional(),
    runs: text.optional(),
    createdAt: time,
    decidedBy: text.nullable(),
  })
  .meta({ id: 'CaseSummary' });

const FiledCase = CaseSummary.extend({ isNew: flag, obstacles: texts }).meta({ id: 'FiledCase' });

const Cases = z.object({ cases: z.array(CaseSummary) });

const FiledCases = z.object({ cases: z.array(FiledCase) });

export const DATASETS: Operations = {
  'GET cases': { summary: 'List cases', right: 'cases.read', query: { state: State }, answer: Cases },
  'POST cases': {
    summary: 'Make candidate cases from traces or schedules',
    right: 'cases.add',
    body: Sources,
    answer: FiledCases,
    statuses: [201],
  },
  'POST incidents/:id/cases': {
    summary: "Make candidate cases from traces of an incident's evidence",
    right: 'incidents.act',
    body: Sources,
    answer: FiledCases,
    statuses: [201],
  },
  'POST cases/sample': {
    summary: 'Draw traces uniformly for the random slice',
    right: 'cases.add',
    body: Draw,
    answer: FiledCases.extend({ seed: count, size: count, population: count }),
    statuses: [201],
  },
  'GET cases/:id': {
    summary: 'Read a case',
    right: 'cases.read',
    query: { purpose: Purpose },
    answer: CaseSummary.extend(Case.shape),
  },
  'GET cases/:id/pinned': {
    summary: 'Read a case as a pinned version holds it',
    right: 'cases.read',
    query: { purpose: Purpose },
    answer: Case,
  },
  'POST cases/confirm': {
    summary: 'Confirm or correct cases: all of them, or none',
    right: 'cases.confirm',
    body: Confirmation,
    answer: Cases,
  },
  'POST cases/reject': {
    summary: 'Turn down or retire cases: all of them, or none',
    right: 'cases.confirm',
    body: Ids,
    answer: Cases,
  },
};
