import { z } from 'zod';
import { Role } from '../../roles.ts';
import { SignIn } from '../console/sessions.ts';
import { Anchor, AuditQuery, TokenRequest } from '../routes/access.ts';
import { count, details, flag, text, texts, time } from './answers.ts';
import type { Operations } from './operation.ts';

const Token = z
  .object({
    id: text,
    name: text,
    role: Role,
    createdAt: time,
    expiresAt: time.nullable(),
    revokedAt: time.nullable(),
  })
  .meta({ id: 'Token' });

const AuditEntry = z
  .object({
    seq: count,
    at: time,
    actor: text,
    action: text,
    object: text.nullable(),
    purpose: text.nullable(),
    outcome: AuditQuery.shape.outcome.unwrap(),
    hash: text,
  })
  .meta({ id: 'AuditEntry' });

const ChainCheck = z.object({
  head: z.object({ seq: count, hash: text }),
  problems: z.array(
    z.object({ seq: count, problem: z.enum(['edited', 'missing', 'rewritten']), rows: count }),
  ),
});

const Session = z.object({
  name: text,
  role: Role,
  mayAct: flag,
  mayHalt: flag,
  teams: texts,
  actsFor: texts,
  isDrill: flag,
  now: time,
});

export const SERVER: Operations = {
  'GET /healthz': {
    summary: 'Check that the store answers',
    right: null,
    answer: z.object({ ok: z.literal(true) }),
  },
  'GET /metrics': {
    summary: "Read the metrics, in Prometheus's format",
    right: null,
    answer: text,
    mediaTypes: ['text/plain'],
  },
  'GET openapi.json': { summary: 'Read this description', right: null, answer: details },
};

export const ACCESS: Operations = {
  'POST tokens': {
    summary: 'Make a token, which is shown once',
    right: 'tokens.manage',
    body: TokenRequest,
    answer: z.object({ id: text, token: text }),
    statuses: [201],
  },
  'GET tokens': {
    summary: 'List tokens',
    right: 'tokens.manage',
    answer: z.object({ tokens: z.array(Token) }),
  },
  'DELETE tokens/:id': { summary: 'Revoke a token', right: 'tokens.manage', answer: z.object({ id: text }) },
  'GET audit': {
    summary: 'List the newest audit entries',
    right: 'audit.read',
    query: AuditQuery.shape,
    answer: z.object({ entries: z.array(AuditEntry) }),
  },
  'GET audit/verification': {
    summary: 'Look for an edited or missing audit entry',
    right: 'audit.read',
    query: { head: Anchor.optional() },
    answer: ChainCheck,
  },
  'GET session': { summary: 'Say who the caller is', right: 'incidents.read', answer: Session },
  'POST session': {
    summary: 'Sign in to the console',
    notes: "It sets a cookie, and works only from the console's own pages.",
    right: null,
    body: SignIn,
    answer: z.object({ name: text }),
    statuses: [201],
  },
  'DELETE session': { summary: 'Sign out of the console', right: null, answer: z.object({}) },
  'POST session/links': {
    summary: 'Make a one-time link that signs the caller in',
    right: 'incidents.read',
    answer: z.object({ link: text }),
    statuses: [201],
  },
};
