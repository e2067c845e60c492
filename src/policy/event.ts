import { z } from 'zod';
import { PSEUDONYM } from './keyring.ts';
import { Effect, Sensitivity } from './policy.ts';
import type { StoredFields, StoredValue } from './projection.ts';

export const EVENT_VERSION = 1;

/** How a call ended. For a write, `timeout` means that nobody knows whether it took effect. */
export const Code = z.enum(['ok', 'timeout', 'denied', 'failed']);
export type Code = z.infer<typeof Code>;

/** Why the guard did not let a call through. */
export const Refusal = z.enum(['halt', 'replay-write', 'replay-miss']);
export type Refusal = z.infer<typeof Refusal>;

export const TraceId = z.string().regex(/^[0-9a-f]{32}$/, 'must be 32 hex digits');
const SpanId = z.string().regex(/^[0-9a-f]{16}$/);

/** A prompt or release version that may be stored as it is: a number, a dotted number or a git hash. */
export const PLAIN_VERSION = /^(v?\d{1,9}(\.\d{1,9}){0,3}|[0-9a-f]{7,40})$/;
export const Version = z.union([z.string().regex(PLAIN_VERSION), z.string().regex(PSEUDONYM)]);

const Value: z.ZodType<StoredValue> = z.lazy(() =>
  z.union([z.string(), z.number(), z.boolean(), z.null(), z.array(Value), Fields]),
);
const Fields: z.ZodType<StoredFields> = z.record(z.string(), Value);

/**
 * One finished span. This schema checks the envelope; only the policy can check `agent`, `name`, `args`,
 * `result` and `dropped`, so an event from outside also goes through `EventBuilder.admit`.
 */
export const TraceEvent = z.object({
  v: z.literal(EVENT_VERSION),
  trace_id: TraceId,
  span_id: SpanId,
  parent_id: SpanId.optional(),
  /** The order in which the trace's spans started. The run is 0. */
  seq: z.int().min(0),
  kind: z.enum(['run', 'model', 'tool']),
  agent: z.string(),
  name: z.string(),
  /** Milliseconds since 1970. */
  started_at: z.int().min(0).max(8.64e15),
  duration_ms: z.int().min(0),
  code: Code,
  retry_count: z.int().min(0).max(3).optional(),
  refused: Refusal.optional(),
  effect: Effect.optional(),
  identity: z
    .string()
    .regex(/^[0-9a-f]{32}$/)
    .optional(),
  work_id: z.string().regex(PSEUDONYM).optional(),
  prompt_version: Version.optional(),
  args: Fields,
  result: Fields,
  /** Declared fields that broke their type, as `args.x` or `result.y`. */
  dropped: z.array(z.string()),
  undeclared_args: z.int().min(0),
  undeclared_result: z.int().min(0),
  policy: z.string().regex(/^[0-9a-f]{16}$/),
  sensitivity: Sensitivity,
});
export type TraceEvent = z.infer<typeof TraceEvent>;

/** Why something is not an event, by field name alone: the value could be a secret. */
export function describeRejection(error: z.ZodError): string {
  const fields = new Set(error.issues.map(({ path }) => String(path[0] ?? 'the event')));
  return `${[...fields].join(', ')}: missing or not allowed`;
}

export function bySeq(a: TraceEvent, b: TraceEvent): number {
  return a.seq - b.seq;
}
