import { z } from 'zod';
import { Code, TraceEvent, TraceId } from '../../policy/event.ts';
import { Name } from '../../names.ts';
import { Sensitivity } from '../../policy/policy.ts';
import { Purpose } from '../../roles.ts';
import { MAX_BATCH_EVENTS } from '../../traces/limits.ts';
import { DeletionPurpose } from '../routes/governance.ts';
import { Batch, DiagnosisRequest, ExportRequest, Limit as TraceLimit, ListCursor } from '../routes/traces.ts';
import { count, details, flag, Receipt, text, texts, time } from './answers.ts';
import type { Operations } from './operation.ts';

export const Event = TraceEvent.meta({ id: 'Event' });

const withheld = count.optional().describe("Traces left out, since their class is above the caller's.");

const TraceSummary = z
  .object({ id: TraceId, agent: text, startedAt: time, events: count, sensitivity: Sensitivity })
  .meta({ id: 'TraceSummary' });

const Examination = z.object({
  id: TraceId,
  agent: text,
  outcome: z.enum([...Code.options, 'unfinished']),
  time: details,
  firstFailure: details.optional(),
  hiddenTimeouts: z.array(details),
  gaps: z.array(z.unknown()),
  replay: z.object({ possible: flag, obstacles: texts, caveats: texts }),
});

const Waterfall = Examination.extend({ gaps: texts, uncheckedWrites: count, spans: z.array(details) });

const Diagnosis = z.object({
  traces: count,
  totals: z.object({ withFailure: count, withHiddenTimeout: count, withGap: count, replayable: count }),
  repeatedWrites: z.array(
    z.object({ tool: text, repeat: z.enum(['certain', 'possible']), count, traces: z.array(TraceId) }),
  ),
  deduplicatedWrites: count,
  uncheckedWrites: count,
  details: z.array(Examination),
  withheld,
});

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
    query: { purpose: Purpose, limit: TraceLimit, after: ListCursor },
    answer: z.object({
      traces: z.array(TraceSummary),
      next: text.optional().describe('Give it as `after` for older traces.'),
    }),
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
