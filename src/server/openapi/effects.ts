import { z } from 'zod';
import { Disposal } from '../../incidents/review.ts';
import { TraceId } from '../../policy/event.ts';
import { EffectPage } from '../routes/effects.ts';
import { count, details, flag, text, texts, time } from './answers.ts';
import type { Operations } from './operation.ts';
import { Event } from './traces.ts';

const Effect = z
  .object({
    id: text,
    at: time,
    agent: text,
    tool: text,
    outcome: z.enum(['ok', 'unknown', 'failed']),
    repeat: z.enum(['certain', 'possible', 'deduplicated']).nullable(),
    repeats: text.nullable().describe('The earlier write of a certain or possible repeat.'),
    isChecked: flag.describe('False where it has no identity.'),
    trace: TraceId,
    hasGap: flag,
    args: details,
    result: details,
    disposition: Disposal.shape.disposition.nullable(),
    decidedBy: text.nullable(),
  })
  .meta({ id: 'Effect' });

const selection = {
  ids: text.optional().describe('With commas between.'),
  repeats: z.boolean().optional().describe('Only certain and possible repeats.'),
  tool: text.optional(),
};

const coverage = {
  complete: flag.describe('False where a write of the window may be missing, or may be a repeat unseen.'),
  missing: texts,
};

export const EFFECTS: Operations = {
  'GET incidents/:id/effects': {
    summary: "List the writes of an incident's window",
    right: 'traces.read',
    query: { ...selection, ...EffectPage.shape },
    answer: z.object({
      effects: z.array(Effect),
      next: count.optional().describe('The `offset` of the next page, if there is one.'),
      totals: z.record(
        z.enum(['writes', 'certain', 'possible', 'deduplicated', 'unknown', 'unchecked', 'undecided']),
        count,
      ),
      ...coverage,
      gaps: z.array(text),
      agents: z.array(z.object({ name: text, isTraced: z.boolean() })),
    }),
  },
  'GET incidents/:id/effects/revealed': {
    summary: 'Give those writes as CSV, with references revealed',
    right: 'incidents.act',
    query: selection,
    answer: z.object({ csv: text, ...coverage }),
  },
  'GET incidents/:id/evidence': {
    summary: 'Read the evidence bundles',
    right: 'incidents.act',
    answer: z.object({ evidence: z.array(z.object({ agent: text, hash: text, bundle: text })) }),
  },
  'GET incidents/:id/evidence/:trace': {
    summary: 'Read one trace from the evidence',
    right: 'incidents.act',
    params: { trace: TraceId },
    answer: z.object({ id: TraceId, events: z.array(Event) }),
  },
  'POST incidents/:id/dispositions': {
    summary: 'Give writes a disposition',
    right: 'incidents.act',
    body: Disposal,
    answer: z.object({ disposed: count }),
  },
};
