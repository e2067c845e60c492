// Where only the model's client is instrumented, the tools that a model asks for run with no span of their own.
import { jsonOrText, recordsIn } from '../data.ts';
import { messagesOfAnswer, readMessage } from '../models/messages.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { EventBuilder } from '../policy/event-builder.ts';
import type { RawSpan } from '../policy/spans/raw-span.ts';
import type { Found } from './formats/format.ts';
import { markOf, Unplaced } from './formats/unplaced.ts';
import type { ReadRecord } from './read-files.ts';

const CAUSE =
  'a model asked for a tool, and its trace has no span of any tool. Trace the tools too, or declare this one with `effect: read`';

/** Finds the traces in which a model asked for what may be a write, and no span tells of a call. */
export class UntoldCalls {
  readonly #builder: EventBuilder;
  readonly #withCalls = new Set<string>();
  readonly #asking = new Map<string, ReadRecord>();

  constructor(builder: EventBuilder) {
    this.#builder = builder;
  }

  /** @param events Those that the reading gave. */
  add({ file, line, found }: ReadRecord, events: readonly TraceEvent[]): void {
    for (const { kind, trace_id } of events) if (kind === 'tool') this.#withCalls.add(trace_id);
    if (events.every(({ trace_id }) => this.#withCalls.has(trace_id))) return;
    for (const span of found) {
      if (!asksForWrite(span, this.#builder)) continue;
      const { traceId, start, call } = span;
      const mark = new Unplaced(CAUSE, { traceId, key: 'untold', start, agent: call.agent });
      const trace = markOf(mark, this.#builder, () => undefined)?.trace_id;
      if (trace && !this.#asking.has(trace)) this.#asking.set(trace, { file, line, found: [mark] });
    }
  }

  /** One `Unplaced` for each such trace, once every file has been read. */
  end(): ReadRecord[] {
    return [...this.#asking].flatMap(([trace, reading]) => (this.#withCalls.has(trace) ? [] : [reading]));
  }
}

/** Whether this is a model's span whose answer asks for a tool that is not known to be a read. */
export function asksForWrite(span: Found, builder: EventBuilder): span is RawSpan {
  if (!('said' in span) || span.said === undefined) return false;
  const answer = jsonOrText(span.said);
  return recordsIn(messagesOfAnswer(answer) ?? [answer].flat())
    .flatMap((message) => readMessage(message, false).entries)
    .some((entry) => entry.kind === 'call' && builder.effectOf(entry.name) === 'write');
}
