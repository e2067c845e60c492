import { randomUUID } from 'node:crypto';
import type { TraceEvent } from '../policy/event.ts';
import type {
  EventBuilder,
  Job,
  SpanOutcome,
  SpanPosition,
  ProjectedCall,
  RawAnswer,
} from '../policy/event-builder.ts';

const MAX_HELD_EVENTS = 1000;

/** One run's spans, numbered in the order in which they begin. */
export class Trace {
  readonly id: string;
  readonly builder: EventBuilder;
  readonly job: Job;
  spans = 0;
  /** The run, or the one call that was made outside any. */
  root: ProjectedCall | undefined;
  readonly #emit: (event: TraceEvent) => void;
  #held: TraceEvent[] | undefined;

  constructor(builder: EventBuilder, emit: (event: TraceEvent) => void, job: Job, id = randomHex()) {
    this.id = id;
    this.builder = builder;
    this.#emit = emit;
    this.job = job;
  }

  /** The place of the span that begins now. */
  nextPlace(): Pick<SpanPosition, 'span_id' | 'seq'> {
    const seq = this.spans++;
    return { span_id: spanIdAt(seq), seq };
  }

  emit(event: TraceEvent): void {
    if (!this.#held) this.#emit(event);
    else if (this.#held.push(event) >= MAX_HELD_EVENTS) this.release();
  }

  /** Keeps its events back, from the first. Unless it is released, the trace was never there. */
  hold(): void {
    this.#held = [];
  }

  release(): void {
    const held = this.#held;
    this.#held = undefined;
    if (held) for (const event of held) this.#emit(event);
  }
}

/** A run or one attempt at a call, from its beginning. */
export class Span {
  readonly call: ProjectedCall;
  readonly trace: Trace;
  /** Is told how it ended. */
  onEnd: ((ending: CallEnding) => void) | undefined;
  readonly #parent: Span | undefined;
  readonly #place: SpanPosition;
  readonly #retry: number | undefined;
  #began: number;
  #openChildren = 0;

  constructor(trace: Trace, parent: Span | undefined, call: ProjectedCall, retry?: number) {
    const { span_id, seq } = trace.nextPlace();
    this.trace = trace;
    this.#parent = parent;
    this.#retry = retry;
    this.#place = {
      trace_id: trace.id,
      span_id,
      parent_id: parent && parent.#place.span_id,
      seq,
      started_at: Date.now(),
      parallel: parent && parent.#openChildren++ > 0 ? true : undefined,
    };
    this.call = call;
    trace.root ??= call;
    this.#began = performance.now();
  }

  get ids(): Pick<SpanPosition, 'trace_id' | 'span_id'> {
    return this.#place;
  }

  /** Begins now, and not when it began to wait. */
  restart(): void {
    this.#place.started_at = Date.now();
    this.#began = performance.now();
  }

  /** Records that the span has begun, so that it is known even if it never ends. */
  announce(): void {
    const outcome: SpanOutcome = {
      code: 'timeout',
      duration_ms: 0,
      retry_count: this.#retry,
      unfinished: true,
    };
    this.trace.emit(this.trace.builder.finish(this.call, this.#place, outcome));
  }

  end(ending: CallEnding, result?: unknown, answer?: RawAnswer): void {
    const { code, refused, earlier, returned_failure, stream, http_status, input_required } = ending;
    if (this.#parent) this.#parent.#openChildren--;
    const outcome: SpanOutcome = {
      code,
      duration_ms: Math.max(0, Math.round(performance.now() - this.#began)),
      retry_count: this.#retry,
      refused,
      earlier,
      returned_failure,
      stream,
      http_status,
      input_required,
      span_count: this.#parent ? undefined : this.trace.spans,
    };
    this.trace.emit(this.trace.builder.finish(this.call, this.#place, outcome, result, answer));
    this.onEnd?.(ending);
  }
}

export interface CallEnding extends Omit<
  SpanOutcome,
  'duration_ms' | 'retry_count' | 'unfinished' | 'span_count'
> {
  /** For a call that threw: whether its error shows that it had no effect. */
  hadNoEffect?: boolean;
}

/** 32 hex digits. */
export function randomHex(): string {
  return randomUUID().replaceAll('-', '');
}

/** A span id has only to be unique within its trace, and not zero. */
function spanIdAt(seq: number): string {
  return (seq + 1).toString(16).padStart(16, '0');
}
