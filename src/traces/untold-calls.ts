// Where only the model's client is instrumented, or the tools are in a way of the program's own, no span is a call.
import { jsonOrText, recordsIn } from '../data.ts';
import { messagesOfAnswer, readMessage } from '../models/messages.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { EventBuilder } from '../policy/event-builder.ts';
import type { Found, FoundSpan } from './formats/format.ts';
import { markOf, Unplaced } from './formats/unplaced.ts';
import type { ReadRecord } from './read-files.ts';

const CAUSES = {
  write:
    'a model asked for a tool, and its trace has no span of any tool. Trace the tools too, or declare this one with `effect: read`',
  asked: "a model's turn ended in a call, and its trace has no span of any tool. Trace the tools too",
  'own span':
    'a span looks like a tool call, and has the attributes of no known convention. Give it `gen_ai.tool.name`',
};

/** Finds the traces that show signs of what may be a write, and in which no span tells of a call. */
export class UntoldCalls {
  readonly #builder: EventBuilder;
  readonly #withCalls = new Set<string>();
  readonly #asking = new Map<string, ReadRecord>();

  constructor(builder: EventBuilder) {
    this.#builder = builder;
  }

  /** @param events Those that the record gave. */
  add({ file, line, found }: ReadRecord, events: readonly TraceEvent[]): void {
    for (const { kind, trace_id } of events) if (kind === 'tool') this.#withCalls.add(trace_id);
    if (events.every(({ trace_id }) => this.#withCalls.has(trace_id))) return;
    for (const span of found) {
      if (!('spanId' in span)) continue;
      const cause = causeIn(span, this.#builder);
      if (!cause) continue;
      const { traceId, start, call } = span;
      const mark = new Unplaced(cause, { traceId, key: 'untold', start, agent: call.agent });
      const trace = markOf(mark, this.#builder, () => undefined)?.trace_id;
      if (trace && !this.#asking.has(trace)) this.#asking.set(trace, { file, line, found: [mark] });
    }
  }

  /** One `Unplaced` for each such trace, once every file has been read. */
  end(): ReadRecord[] {
    return [...this.#asking].flatMap(([trace, record]) => (this.#withCalls.has(trace) ? [] : [record]));
  }
}

/** Whether this span asks for a tool, or looks like a call to one, that is not known to be a read. */
export function asksForWrite(span: Found, builder: EventBuilder): span is FoundSpan {
  return 'spanId' in span && causeIn(span, builder) !== undefined;
}

function causeIn({ said, sign }: FoundSpan, builder: EventBuilder): string | undefined {
  const asked = said === undefined ? [] : toolsAskedIn(jsonOrText(said));
  if (asked.length === 0) return sign && CAUSES[sign];
  return asked.some((name) => builder.effectOf(name) === 'write') ? CAUSES.write : undefined;
}

function toolsAskedIn(answer: unknown): string[] {
  return recordsIn(messagesOfAnswer(answer) ?? [answer].flat())
    .flatMap((message) => readMessage(message, false).entries)
    .flatMap((entry) => (entry.kind === 'call' ? entry.name : []));
}
