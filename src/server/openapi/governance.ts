import { z } from 'zod';
import {
  Acceptance,
  DeletionPurpose,
  HoldRequest,
  PassRequest,
  PlanRequest,
  PurgeRequest,
  Limit as ReceiptLimit,
} from '../routes/governance.ts';
import { count, details, flag, Receipt, text, texts, time } from './answers.ts';
import type { Operations } from './operation.ts';

const PlannedStore = z.object({
  name: text,
  found: count.nullable(),
  outside: count.nullable().describe('The matches outside the time range.'),
  detail: text,
  matches: z.array(z.object({ name: text, records: count, isWhole: flag })),
  uncovered: texts,
  unsearched: z.array(z.object({ name: text, cause: text })),
});

const PurgePlan = z.object({
  selector: details,
  stores: z.array(PlannedStore),
  skipped: texts,
  holds: z.array(z.object({ id: text, owner: text })),
  outOfReach: texts,
});

const Hold = z
  .object({
    id: text,
    owner: text,
    reason: text,
    scope: details.nullable(),
    placedBy: text,
    placedAt: time,
    releasedBy: text.nullable(),
    releasedAt: time.nullable(),
  })
  .meta({ id: 'Hold' });

const Receipts = z.object({ receipts: z.array(Receipt) });

export const GOVERNANCE: Operations = {
  'POST purges/plan': {
    summary: 'Count what a purge would delete',
    right: 'traces.delete',
    body: PlanRequest,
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
    summary: 'Read every store again, and delete what is found in the window',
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
