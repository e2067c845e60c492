// What a guard says when it claims a write, and what it is answered.
import { z } from 'zod';
import { digest } from '../digest.ts';
import { Name } from '../names.ts';
import { Earlier, type TraceEvent } from './event.ts';
import { PSEUDONYM } from './keyring.ts';
import { MAX_LIMITS, MAX_PERIOD_MS } from './prevention.ts';

export const MAX_OUTCOMES = 200;
export const MAX_SUBJECTS = 200;
/** A claim holds half of its trace's id: enough to find the trace, and no copy of the id for a purge to erase. */
export const TRACE_PREFIX_DIGITS = 16;

/** Where a guard that claims often opens a WebSocket for it. */
export const SOCKET_ROUTE = 'claims/socket';
/** The server ends a socket that is silent for so long, before a proxy or a firewall would forget it. */
export const SOCKET_IDLE_MS = 50_000;

const ClaimId = z.string().regex(/^[0-9a-f]{24}$/);
const Digest = z.string().regex(/^[0-9a-f]{64}$/);
const Tool = z.string().regex(/^\P{Cc}{1,128}$/u);
const PeriodMs = z.int().min(1).max(MAX_PERIOD_MS);

/** An attempt's own id, so that to ask twice is to ask once. The id of its effect is the first 12 digits. */
export function claimIdOf({ trace_id, span_id }: Pick<TraceEvent, 'trace_id' | 'span_id'>): string {
  return digest([trace_id, span_id]).slice(0, 24);
}

/** One attempt's request to be sent, with the rules of its tool. */
export const ClaimRequest = z.object({
  id: ClaimId,
  tool: Tool,
  trace: z.string().regex(new RegExp(`^[0-9a-f]{${TRACE_PREFIX_DIGITS}}$`)),
  once: z
    .object({
      /** A digest of the business act. It is keyed before it is stored. */
      identity: Digest,
      forMs: PeriodMs,
      /** A digest of the idempotency key, if the service honours it. */
      honouredKey: Digest.optional(),
      /** The pseudonyms of the job, the identity's values and the kept arguments, by which a purge finds the claim. */
      subjects: z.array(z.string().regex(PSEUDONYM)).max(MAX_SUBJECTS),
      isObserved: z.boolean(),
    })
    .optional(),
  limit: z
    .object({
      caps: z
        .array(z.object({ of: z.enum(['calls', 'sum']), max: z.number().positive(), perMs: PeriodMs }))
        .min(1)
        .max(MAX_LIMITS),
      /** What the write adds to a sum. */
      amount: z.number().min(0),
      isObserved: z.boolean(),
    })
    .optional(),
});
export type ClaimRequest = z.infer<typeof ClaimRequest>;

/** What came of a claimed write. `let-go`: it is known not to have happened. */
export const ClaimOutcome = z.enum(['done', 'unknown', 'let-go']);
export type ClaimOutcome = z.infer<typeof ClaimOutcome>;

/** Outcomes ride with the next claim, so that a write costs one round trip. They are applied first. */
export const ClaimMessage = z.object({
  agent: Name,
  replica: Name,
  outcomes: z.array(z.object({ id: ClaimId, tool: Tool, outcome: ClaimOutcome })).max(MAX_OUTCOMES),
  claim: ClaimRequest.optional(),
});
export type ClaimMessage = z.infer<typeof ClaimMessage>;

/** With no `refusal`, the write may be sent. */
export const ClaimAnswer = z.object({
  refusal: z.enum(['repeat', 'limit']).optional(),
  earlier: Earlier.optional(),
  /** Why it would have been refused, had the rule not been observed only. */
  wouldRefuse: z.enum(['repeat', 'limit']).optional(),
});
export type ClaimAnswer = z.infer<typeof ClaimAnswer>;
