import { z } from 'zod';
import { Disposal } from '../../incidents/review.ts';
import { TraceId } from '../../policy/event.ts';
import { count, details, flag, text, time } from './answers.ts';
import type { Operations } from './operation.ts';

const Effect = z
  .object({
    id: text,
    at: time,
    agent: text,
    tool: text,
    outcome: z.enum(['ok', 'unknown', 'failed']),
    repeats: text.nullable().describe('The earlier write that this one repeats.'),
    trace: TraceId,
    hasGap: flag,
    args: details,
    result: details,
    disposition: Disposal.shape.disposition.nullable(),
    decidedBy: text.nullable(),
  })
  .meta({ id: 'Effect' });

export const EFFECTS: Operations = {
  'GET incidents/:id/effects': {
    summary: "List the writes of an incident's window",
    right: 'traces.read',
    answer: z.object({
      effects: z.array(Effect),
      gaps: z.array(text),
      agents: z.array(z.object({ name: text, isTraced: z.boolean() })),
    }),
  },
  'GET incidents/:id/effects/revealed': {
    summary: 'Give those writes as CSV, with references revealed',
    right: 'incidents.act',
    query: {
      ids: text.optional().describe('With commas between.'),
      repeats: z.boolean().optional(),
      tool: text.optional(),
    },
    answer: z.object({ csv: text }),
  },
  'GET incidents/:id/evidence': {
    summary: 'Read the evidence bundles',
    right: 'incidents.act',
    answer: z.object({ evidence: z.array(z.object({ agent: text, hash: text, bundle: text })) }),
  },
  'POST incidents/:id/dispositions': {
    summary: 'Give writes a disposition',
    right: 'incidents.act',
    body: Disposal,
    answer: z.object({ disposed: count }),
  },
};
