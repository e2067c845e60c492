import { z } from 'zod';
import { isRecord } from '../data.ts';
import { PSEUDONYM } from './keyring.ts';
import { Effect, Sensitivity } from './policy.ts';
import type { StoredFields } from './projection.ts';

export const EVENT_VERSION = 1;

/** How a call ended. For a write, `timeout` means that nobody knows whether it took effect. */
export const Code = z.enum(['ok', 'timeout', 'denied', 'failed']);
export type Code = z.infer<typeof Code>;

/** Why the guard did not let a call through. */
export const Refusal = z.enum(['halt', 'no-lease', 'repeat', 'limit', 'replay-write', 'replay-miss']);
export type Refusal = z.infer<typeof Refusal>;

/** What is known of the write that a refused one would have repeated. */
export const Earlier = z.enum(['done', 'unknown']);
export type Earlier = z.infer<typeof Earlier>;

export const TraceId = z.string().regex(/^[0-9a-f]{32}$/, 'must be 32 hex digits');
const Identity = z.string().regex(/^[0-9a-f]{32}$/);
const SpanId = z.string().regex(/^[0-9a-f]{16}$/);

/** A prompt or release version that may be stored as it is: a number, a dotted number or a git hash. */
export const PLAIN_VERSION = /^(v?\d{1,9}(\.\d{1,9}){0,3}|[0-9a-f]{7,12}|[0-9a-f]{40})$/;
export const Version = z.union([z.string().regex(PLAIN_VERSION), z.string().regex(PSEUDONYM)]);

/** The format of a model's answer, which a replay rebuilds. `custom`: the agent rebuilds it itself. */
export const Wire = z.enum(['openai-chat', 'openai-responses', 'anthropic', 'ai-sdk', 'text', 'custom']);
export type Wire = z.infer<typeof Wire>;

/** What a call streamed its result as, which a replay hands back: an async or sync iterator, or a web or Node stream. */
export const StreamKind = z.enum(['iterator', 'sync-iterator', 'web', 'node']);
export type StreamKind = z.infer<typeof StreamKind>;

export const MAX_ASKED_TOOLS = 128;
export const MAX_TOKENS = 100_000_000;
const Tokens = z.int().min(0).max(MAX_TOKENS);

// The policy walks these and copies what it declares, so nothing deeper is read here.
const Fields = z.custom<StoredFields>(isRecord);

/** The schema of `TraceEvent`, built on first use: a guard needs it only in a replay, and should start fast. */
export const LazyTraceEvent = z.lazy(() =>
  z.object({
    v: z.literal(EVENT_VERSION),
    trace_id: TraceId,
    span_id: SpanId,
    parent_id: SpanId.optional(),
    /**
     * The order in which the trace's spans started. A guard counts from 0, which is the run. A vendor's spans
     * arrive in any order, so theirs is their start in microseconds.
     */
    seq: z.int().min(0),
    /** A `stage` is any other span of an imported trace, such as an HTTP request or a chain. */
    kind: z.enum(['run', 'model', 'tool', 'stage']),
    agent: z.string(),
    name: z.string(),
    /** Milliseconds since 1970. */
    started_at: z.int().min(0).max(8.64e15),
    /** Absent if the source does not say. */
    duration_ms: z.int().min(0).optional(),
    code: Code,
    retry_count: z.int().min(0).max(3).optional(),
    refused: Refusal.optional(),
    earlier: Earlier.optional(),
    /** The span had begun and not ended, so its code is `timeout`. The event of its end replaces this one. */
    unfinished: z.literal(true).optional(),
    /** The span was recorded by something other than a guard. */
    imported: z.literal(true).optional(),
    /**
     * A `stage` that stands where a reader met something like a call or an answer, and could not read it. It is
     * `unfinished`, so the span of a mended file replaces it.
     */
    unplaced: z.literal(true).optional(),
    /** A digest of the library, service and side that recorded a tool's span. */
    recorder: z
      .string()
      .regex(/^[0-9a-f]{8}$/)
      .optional(),
    /** A keyed digest of the id that the model gave the call. */
    call_id: SpanId.optional(),
    /** The span says only that a call began. Another says how it ended. */
    opening: z.literal(true).optional(),
    /** A `stage` that was recorded as a tool call with this effect, and tells of the same call as the span `of`. */
    echo: z.object({ of: SpanId, effect: Effect }).optional(),
    /** Another recorder's model span, whose answer asked for what may be a write. */
    asks_write: z.literal(true).optional(),
    /** It follows no known convention, and looks like a call. */
    like_call: z.literal(true).optional(),
    /** The call began while another with the same parent was under way. */
    parallel: z.literal(true).optional(),
    /** The tool reported its failure in its result, and did not throw. */
    returned_failure: z.literal(true).optional(),
    stream: StreamKind.optional(),
    /**
     * A gateway recorded the call. Several may add to one trace, so each numbers its own series of calls from 0,
     * and `seq` is the call's start in microseconds.
     */
    proxied: z.object({ series: z.string().regex(/^[0-9a-f]{8}$/), number: z.int().min(0) }).optional(),
    /** The status with which a gateway's upstream answered. */
    http_status: z.int().min(100).max(999).optional(),
    /** An MCP server did nothing yet, and asked for input. The call that brings it is the write. */
    input_required: z.literal(true).optional(),
    /** How many spans a run had begun when it ended, so that the loss of the last ones shows. */
    span_count: z.int().min(1).optional(),
    effect: Effect.optional(),
    identity: Identity.optional(),
    work_id: z.string().regex(PSEUDONYM).optional(),
    /** `identity` and `work_id` under the keyring's second key, so that a repeat is found across a rotation. */
    second_identity: Identity.optional(),
    second_work_id: z.string().regex(PSEUDONYM).optional(),
    prompt_version: Version.optional(),
    /** The model that answered, which is often more exact than the one that was asked for. */
    model_version: z.string().optional(),
    wire: Wire.optional(),
    /** The tools that a model asked for, in order. */
    asked: z.array(z.string()).max(MAX_ASKED_TOOLS).optional(),
    input_tokens: Tokens.optional(),
    output_tokens: Tokens.optional(),
    args: Fields,
    result: Fields,
    /** Declared fields that broke their type, as `args.x` or `result.y`. A bare `args` or `result` was never captured. */
    dropped: z.array(z.string()),
    undeclared_args: z.int().min(0),
    undeclared_result: z.int().min(0),
    policy: z.string().regex(/^[0-9a-f]{16}$/),
    sensitivity: Sensitivity,
  }),
);

/**
 * One span. This schema checks the envelope; only the policy can check names, `args`, `result` and
 * `dropped`, so an event from outside also goes through `EventBuilder.admit`.
 */
export const TraceEvent = /* @__PURE__ */ z.compile(/* @__PURE__ */ LazyTraceEvent.unwrap());
export type TraceEvent = z.infer<typeof TraceEvent>;

/** Why something is not an event, by field name alone: the value could be a secret. */
export function describeRejection(error: z.ZodError): string {
  const fields = new Set(error.issues.map(({ path }) => String(path[0] ?? 'the event')));
  return `${[...fields].join(', ')}: missing or not allowed`;
}

/** Nothing if the span has not ended, or its source keeps no times. */
export function durationOf({ duration_ms, unfinished }: TraceEvent): number | undefined {
  return unfinished ? undefined : duration_ms;
}

export function bySeq(a: TraceEvent, b: TraceEvent): number {
  return a.seq - b.seq;
}

/** Each span once: the first event of its end, or else the note that it began. */
export function settled(events: readonly TraceEvent[]): TraceEvent[] {
  // Spans seldom share an id, and to see that costs far less than to join two ids for each.
  if (new Set(events.map(({ span_id }) => span_id)).size === events.length) return [...events];
  const spans = new Map<string, TraceEvent>();
  for (const event of events) {
    const key = event.trace_id + event.span_id;
    const earlier = spans.get(key);
    if (!earlier || (earlier.unfinished && !event.unfinished)) spans.set(key, event);
  }
  return [...spans.values()];
}
