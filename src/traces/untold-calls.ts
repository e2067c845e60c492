// Where only the model's client is instrumented, or the tools are in a way of the program's own, no span is a call.
import { jsonOrText, recordsIn } from '../data.ts';
import { messagesOfAnswer, readMessage } from '../models/messages.ts';
import type { TraceEvent } from '../policy/event.ts';
import type { EventBuilder } from '../policy/event-builder.ts';
import { isToldAmong, type SpanTime, timeOf } from '../policy/gaps.ts';
import { type Found, type FoundSpan, toEvents } from './formats/format.ts';
import { markOf, Unplaced } from './formats/unplaced.ts';
import type { ReadRecord } from './read-files.ts';

const CAUSES = {
  write:
    'a model asked for a tool, and its trace has no span of any tool. Trace the tools too, or declare this one with `effect: read`',
  asked: "a model's turn ended in a call, and its trace has no span of any tool. Trace the tools too",
  'own span':
    'a span looks like a tool call, and has the attributes of no known convention. Give it `gen_ai.tool.name`',
};

/** Finds the traces that show signs of what may be a write, of which no tool's span tells. */
export class UntoldCalls {
  readonly #builder: EventBuilder;
  /** When each trace's calls ran. */
  readonly #calls = new Map<string, SpanTime[]>();
  /** A sign with a `time` is of a call at that time, and any other of some call in its trace. */
  readonly #signs: { trace: string; time: SpanTime | undefined; record: ReadRecord }[] = [];

  constructor(builder: EventBuilder) {
    this.#builder = builder;
  }

  /** @param events Those that the record gave. */
  add({ file, line, found }: ReadRecord, events: readonly TraceEvent[]): void {
    for (const call of events) {
      if (call.kind !== 'tool') continue;
      this.#calls.set(call.trace_id, this.#calls.get(call.trace_id) ?? []);
      this.#calls.get(call.trace_id)?.push(timeOf(call));
    }
    const haveCalls = events.every(({ trace_id }) => this.#calls.has(trace_id));
    for (const span of found) {
      if (!('spanId' in span)) continue;
      const isOwn = isLikeCall(span, this.#builder);
      if (haveCalls && !isOwn) continue;
      const cause = isOwn ? CAUSES['own span'] : causeIn(span, this.#builder);
      if (!cause) continue;
      const { traceId, start, call } = span;
      const mark = new Unplaced(cause, { traceId, key: 'untold', start, agent: call.agent });
      const trace = markOf(mark, this.#builder, () => undefined)?.trace_id;
      const time = isOwn ? toEvents([span], this.#builder).events.map(timeOf)[0] : undefined;
      const sign = trace && { trace, time, record: { file, line, found: [mark] } };
      if (sign && !this.#isTold(sign.trace, time)) this.#signs.push(sign);
    }
  }

  /** One `Unplaced` for each such trace, once every file has been read. */
  end(): ReadRecord[] {
    const untold = new Map<string, ReadRecord>();
    for (const { trace, time, record } of this.#signs)
      if (!untold.has(trace) && !this.#isTold(trace, time)) untold.set(trace, record);
    return [...untold.values()];
  }

  #isTold(trace: string, time: SpanTime | undefined): boolean {
    const calls = this.#calls.get(trace) ?? [];
    return time ? isToldAmong(time, calls) : calls.length > 0;
  }
}

/** For a span whose trace is not all at hand: notes on it what makes a gap, unless a tool's span turns up. */
export function flagUntold(span: Found, builder: EventBuilder): void {
  if (!('spanId' in span)) return;
  if (isLikeCall(span, builder)) span.isLikeCall = true;
  else if (causeIn(span, builder)) span.asksForWrite = true;
}

/** An unlabelled step that has the name of a declared write looks like a call too. */
function isLikeCall({ sign, call, isUnlabelled = false }: FoundSpan, builder: EventBuilder): boolean {
  return (
    sign === 'own span' ||
    (isUnlabelled && call.kind === 'stage' && builder.tool(call.name)?.effect === 'write')
  );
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
