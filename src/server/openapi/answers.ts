import { z } from 'zod';

// The routes parse no answer, so the schemas of this folder only describe them. A test holds each to a real answer.

export const text = z.string();

export const count = z.int().min(0);

export const time = z.number().describe('Milliseconds since 1970, UTC.');

export const details = z.looseObject({});

export const texts = z.array(text);

export const flag = z.boolean();

export const Failure = z
  .object({ error: text.describe('The cause and the next step. It never quotes a payload.') })
  .meta({ id: 'Error' });

export const Proof = z.object({
  status: z.enum(['holds', 'pending', 'partial', 'refuted', 'none']),
  detail: text,
  uncovered: texts.describe('Each part of the claim that was not looked at.'),
  at: time,
});

export const Opened = z
  .object({ id: text, outcome: z.enum(['opened', 'joined', 'duplicate']) })
  .meta({ id: 'Opened' });

export const Receipt = z
  .object({
    id: text,
    incident: text.nullable(),
    step: text.nullable(),
    requestedBy: text,
    requestedAt: time,
    hasPassed: flag.describe('Whether every store has had its turn.'),
    stores: z.array(
      z.object({
        name: text,
        state: text,
        found: count.nullable(),
        left: count.nullable(),
        detail: text,
        acceptedBy: text.nullable(),
        needsAcceptance: flag,
      }),
    ),
    withdrawnCases: texts,
    outOfReach: texts,
  })
  .meta({ id: 'Receipt' });
