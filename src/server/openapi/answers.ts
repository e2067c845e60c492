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
    window: z.object({ since: time, until: time }).nullable(),
    readAt: time.nullable().describe('The oldest reading among its stores.'),
    canReadAgain: flag,
    isSuperseded: flag.describe('Its step was planned anew, so it proves nothing of the incident.'),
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
        outside: count.nullable().describe('The matches outside the time range.'),
        later: count.describe("The matches that turned up after the window's end, and need a person."),
        uncovered: texts,
        unsearched: z.array(z.object({ name: text, cause: text })),
        readAt: time.nullable(),
      }),
    ),
    withdrawnCases: texts,
    outOfReach: texts,
  })
  .meta({ id: 'Receipt' });
