import { z } from 'zod';
import { Case } from '../../datasets/case.ts';
import { TraceId } from '../../policy/event.ts';
import { Name } from '../../policy/names.ts';
import { Purpose } from '../../policy/roles.ts';
import { MAX_BATCH_EVENTS } from '../../traces/limits.ts';
import { Confirmation, Draw, Ids, Sources, State } from '../routes/datasets.ts';
import {
  Acceptance,
  DeletionPurpose,
  HoldRequest,
  Limit as ReceiptLimit,
  PassRequest,
  PurgeRequest,
} from '../routes/governance.ts';
import { Batch, DiagnosisRequest, ExportRequest, Limit as TraceLimit } from '../routes/traces.ts';
import {
  CaseSummary,
  count,
  details,
  Diagnosis,
  Event,
  FiledCase,
  Hold,
  PurgePlan,
  Receipt,
  text,
  TraceSummary,
  Waterfall,
  withheld,
} from './answers.ts';
import type { Operations } from './operation.ts';

const Cases = z.object({ cases: z.array(CaseSummary) });
const FiledCases = z.object({ cases: z.array(FiledCase) });
const Receipts = z.object({ receipts: z.array(Receipt) });

export const TRACES: Operations = {
  'POST /v1/traces': {
    summary: 'Receive OTLP spans, and store what the policy allows',
    right: 'events.add',
    query: { agent: Name.optional() },
    body: details.describe("OTLP's ExportTraceServiceRequest. It may be gzipped."),
    answer: z.object({ partialSuccess: z.object({ rejectedSpans: count, errorMessage: text }).optional() }),
    mediaTypes: ['application/json', 'application/x-protobuf'],
  },
  'POST events': {
    summary: 'Store events: all of them, or none',
    right: 'events.add',
    body: Batch.extend({ events: z.array(Event).max(MAX_BATCH_EVENTS) }),
    answer: z.object({ accepted: count }),
  },
  'GET traces': {
    summary: 'List the newest traces',
    right: 'traces.read',
    query: { purpose: Purpose, limit: TraceLimit },
    answer: z.object({ traces: z.array(TraceSummary) }),
  },
  'GET traces/:id': {
    summary: 'Read a trace',
    right: 'traces.read',
    query: { purpose: Purpose, view: z.literal('waterfall').optional() },
    answer: z.union([z.object({ id: TraceId, events: z.array(Event) }), Waterfall]),
  },
  'DELETE traces/:id': {
    summary: "Purge a trace from Firebreak's own store",
    right: 'traces.delete',
    query: { purpose: DeletionPurpose },
    answer: z.object({ deleted: count, receipt: Receipt }),
  },
  'POST traces/diagnosis': {
    summary: 'Find first failures, hidden timeouts, gaps and repeated writes',
    right: 'traces.read',
    query: { purpose: Purpose },
    body: DiagnosisRequest,
    answer: Diagnosis,
  },
  'POST traces/export': {
    summary: 'Export a page of whole traces',
    notes:
      'While the answer has `next`, ask again with it as `after`. By default a viewer may export no class.',
    right: 'traces.export',
    query: { purpose: Purpose },
    body: ExportRequest,
    answer: z.object({ events: z.array(Event), next: TraceId.optional(), withheld }),
  },
};

export const GOVERNANCE: Operations = {
  'POST purges/plan': {
    summary: 'Count what a purge would delete',
    right: 'traces.delete',
    body: PurgeRequest,
    answer: PurgePlan,
  },
  'POST purges': {
    summary: 'Record a purge, and run its first pass',
    right: 'traces.delete',
    query: { purpose: DeletionPurpose },
    body: PurgeRequest,
    answer: Receipt,
    statuses: [201],
  },
  'GET purges': {
    summary: 'List the newest receipts',
    right: 'incidents.read',
    query: { limit: ReceiptLimit },
    answer: Receipts,
  },
  'GET purges/:id': { summary: 'Read a receipt', right: 'incidents.read', answer: Receipt },
  'POST purges/:id/passes': {
    summary: 'Run a pass now',
    right: 'traces.delete',
    body: PassRequest,
    answer: Receipt,
  },
  'POST purges/:id/stores/:name/accept': {
    summary: 'Answer for a store that is short of gone',
    notes: 'Outside an incident it also takes `traces.delete`.',
    right: 'incidents.act',
    body: Acceptance,
    answer: Receipt,
  },
  'GET incidents/:id/receipts': {
    summary: "List an incident's receipts",
    right: 'incidents.read',
    answer: Receipts,
  },
  'POST retention': {
    summary: 'Apply retention now',
    right: 'traces.delete',
    answer: z.object({ traces: count, kept: count, evidence: count }),
  },
  'POST holds': {
    summary: 'Place a legal hold',
    right: 'holds.manage',
    body: HoldRequest,
    answer: z.object({ id: text }),
    statuses: [201],
  },
  'GET holds': { summary: 'List holds', right: 'holds.manage', answer: z.object({ holds: z.array(Hold) }) },
  'DELETE holds/:id': {
    summary: 'Release a hold, and finish the purges that waited',
    right: 'holds.manage',
    answer: Receipts.extend({ id: text }),
  },
};

export const DATASETS: Operations = {
  'GET cases': { summary: 'List cases', right: 'cases.read', query: { state: State }, answer: Cases },
  'POST cases': {
    summary: 'Make candidate cases from traces or schedules',
    right: 'cases.add',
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
