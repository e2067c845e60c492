import { randomUUID } from 'node:crypto';
import type { TraceEvent } from '../policy/event.ts';
import type { Envelope, EventBuilder, ProjectedCall, RawCall } from '../policy/event-builder.ts';

/** A span that has begun. */
export interface Span {
  id: string;
  call: ProjectedCall;
  end(outcome: Pick<Envelope, 'code' | 'retry_count' | 'refused'>, result?: unknown): void;
}

/** One run's spans, numbered in the order in which they begin. */
export class Trace {
  readonly id = randomUUID().replaceAll('-', '');
  readonly #builder: EventBuilder;
  readonly #emit: (event: TraceEvent) => void;
  #spans = 0;

  constructor(builder: EventBuilder, emit: (event: TraceEvent) => void) {
    this.#builder = builder;
    this.#emit = emit;
  }

  begin(raw: RawCall, parentId: string | undefined): Span {
    const seq = this.#spans++;
    const place = {
      trace_id: this.id,
      span_id: spanIdAt(seq),
      parent_id: parentId,
      seq,
      started_at: Date.now(),
    };
    const call = this.#builder.begin(raw);
    const began = performance.now();
    return {
      id: place.span_id,
      call,
      end: (outcome, result) => {
        const duration_ms = Math.round(performance.now() - began);
        this.#emit(this.#builder.finish(call, { ...place, duration_ms, ...outcome }, result));
      },
    };
  }
}

/** A span id has only to be unique within its trace, and not zero. */
export function spanIdAt(seq: number): string {
  return (seq + 1).toString(16).padStart(16, '0');
}
