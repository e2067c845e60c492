import type {
  CallEntry,
  TranscriptEntry,
  Message,
  CallResult,
  ResultEntry,
} from '../../../models/entries.ts';
import { jsonOrText, valueAt } from '../../../data.ts';
import { sha256 } from '../../../digest.ts';
import type { RawCall } from '../../../policy/event-builder.ts';
import { UNDECLARED } from '../../../policy/lookup.ts';
import type { RawSpan } from '../../../policy/spans/raw-span.ts';
import { readTime } from '../../times.ts';
import type { Found } from '../format.ts';
import { Unplaced } from '../unplaced.ts';

export interface TimelineOptions {
  traceId: string;
  workId: string | undefined;
  model?: string | undefined;
  /** Microseconds since 1970, for the messages that come before any that has a time. */
  start?: number | undefined;
  /**
   * Every message has an id, and spans are named for it, so that a log may grow or be copied in part. Otherwise
   * spans are numbered.
   */
  isLog?: boolean;
  /** A result may be written again, in a message that cannot be told to be a copy. */
  repeatsResults?: boolean;
}

/** Where a message is, for the report of what cannot be placed. */
export interface MessageSource {
  line: number;
  /** Its number in the record's list. */
  position?: number;
}

interface Call {
  id: string | undefined;
  span: RawSpan;
  turn: number;
  /** The log's own time for it. */
  time: number | undefined;
  approvalId?: string | undefined;
  isHeld?: boolean;
}

/** Past this many calls with no result, the oldest is taken as never answered. */
const MAX_OPEN_CALLS = 1000;

/** Turns the messages of one trace into spans, pairing each result with its call. */
export class Timeline {
  readonly #options: TimelineOptions;
  #found: Found[] = [];
  #run: RawSpan | undefined;
  #isRunTaken = false;
  #spans = 0;
  #turn = 0;
  #hasTurnCalls = false;
  #previous: Pick<Message, 'role' | 'isPiece'> | undefined;
  #open: Call[] = [];
  /** The turns, calls and results that have been read, by their message's id. */
  readonly #seen = new Set<string>();
  readonly #answered = new Set<string | undefined>();
  #clock: number | undefined;
  #lastTime: number | undefined;

  constructor(options: TimelineOptions) {
    this.#options = options;
  }

  add(message: Message, source: MessageSource): void {
    const time = timeOf(message);
    if (time !== undefined && time !== this.#lastTime) this.#clock = this.#lastTime = time;
    const run = this.#begin();
    if (time !== undefined && time > run.start) Object.assign(run, { end: time, untimed: false });
    if (time === undefined && (message.time ?? '') !== '') this.mark('a time cannot be read', source, 'time');

    const { role, isPiece = false } = message;
    if (role === 'model') {
      const isSameTurn = this.#previous?.role === 'model' && (isPiece || this.#previous.isPiece);
      const isNew = this.#isFirst(message, 'turn');
      if (isNew && !isSameTurn) this.#beginTurn(message, 'turn');
    }
    if (role !== 'system') this.#previous = { role, isPiece };
    for (const [at, entry] of message.entries.entries()) {
      const cause = this.#place(entry, message, time, at);
      if (cause) this.mark(cause, source, message.id ? `${message.id} ${at}` : String(at));
    }
  }

  /** Moves the clock to the time of a later request, for messages that have none. */
  resume(time: number | undefined): void {
    this.#clock = Math.max(this.#clock ?? 0, time ?? 0);
  }

  /** Says that something which may be a call or a result was not read. */
  mark(cause: string, source: MessageSource, part = ''): void {
    this.#found.push(this.unplaced(cause, source, part));
  }

  unplaced(cause: string, { line, position }: MessageSource, part = ''): Unplaced {
    const { traceId } = this.#options;
    const key = `${position ?? line} ${part}`;
    const where = position === undefined ? '' : `message ${position}: `;
    return new Unplaced(where + cause, { traceId, key, start: this.#clock ?? this.#begin().start, line });
  }

  /** What is settled so far. */
  take(): Found[] {
    return this.#found.splice(0);
  }

  /** The rest too: the run, and the calls that have no result. A later message may still answer one. */
  flush(): Found[] {
    const found = this.take();
    if (this.#run && !this.#isRunTaken) found.unshift({ ...this.#run });
    this.#isRunTaken ||= this.#run !== undefined;
    for (const { span, isHeld } of this.#open) if (!isHeld) found.push({ ...span });
    return found;
  }

  /** The calls that were never approved, once nothing more can come. */
  neverApproved(): Found[] {
    return this.#open
      .filter(({ isHeld }) => isHeld)
      .map(({ span }) => ({
        ...span,
        // A stored span is final, and a longer copy of the log may yet show that the call was sent.
        spanId: spanIdOf(`held ${span.spanId}`),
        end: span.start,
        untimed: true,
        failure: 'denied',
      }));
  }

  get hasHeldCalls(): boolean {
    return this.#open.some(({ isHeld }) => isHeld);
  }

  /** @returns Why the entry has no place, if it has none. */
  #place(entry: TranscriptEntry, message: Message, time: number | undefined, at: number): string | undefined {
    switch (entry.kind) {
      case 'call':
        this.#call(entry, message, time, at);
        return undefined;
      case 'result':
        return this.#result(entry, message, time) ? undefined : 'a result has no call';
      case 'approval-request': {
        const call = this.#open.findLast(({ id }) => id === entry.callId);
        if (call && this.#isFirst(message, `hold ${entry.id}`))
          Object.assign(call, { approvalId: entry.id, isHeld: true });
        return undefined;
      }
      case 'approval': {
        const call = this.#open.findLast(({ approvalId }) => approvalId && approvalId === entry.id);
        if (call) call.isHeld = !entry.isApproved;
        return call || !entry.isApproved || this.#answered.has(entry.id)
          ? undefined
          : 'an approval has no call';
      }
      case 'step':
        if (this.#hasTurnCalls && this.#isFirst(message, `step ${at}`))
          this.#beginTurn(message, `step ${at}`);
        return undefined;
      case 'unplaced':
        return entry.cause;
    }
  }

  #call(entry: CallEntry, message: Message, time: number | undefined, at: number): void {
    const { id, name, outcome } = entry;
    const args = jsonOrText(entry.args);
    const key = message.id === undefined ? '' : `call ${id} ${name} ${twinsBefore(message.entries, at)}`;
    const isNew = this.#isFirst(message, key);
    const isCopyOf = (open: Call): boolean =>
      !isNew || open.approvalId !== undefined || Boolean(id && outcome && open.turn === this.#turn);
    let call = this.#open.findLast(
      (open) => open.id === id && open.span.call.name === name && isCopyOf(open),
    );
    if (call) {
      // A later copy has more of the arguments.
      call.span.call = { ...call.span.call, args: args ?? call.span.call.args };
      call.isHeld &&= message.entries[at + 1]?.kind === 'approval-request';
    } else if (isNew) {
      call = { id, span: this.#span('tool', name, message, key, args), turn: this.#turn, time };
      this.#hasTurnCalls = true;
      if (this.#open.push(call) > MAX_OPEN_CALLS)
        this.#found.push(...this.#open.splice(0, 1).map(({ span }) => span));
    }
    if (call && outcome) this.#settle(call, outcome, isNew ? undefined : time);
  }

  #result({ id, name, outcome, isForAll }: ResultEntry, message: Message, time: number | undefined): boolean {
    const byId = id === undefined ? [] : this.#open.filter((call) => call.id === id);
    const isCopy = !this.#isFirst(message, `result ${id}`) || this.#answered.has(id);
    if (byId.length === 0 && isCopy && id !== undefined) return true;
    const fitting =
      byId.length > 0
        ? byId
        : this.#open.filter(
            (call) =>
              (id === undefined || call.id === undefined) &&
              (name ?? call.span.call.name) === call.span.call.name,
          );
    // Since ids are reused, a result is for the latest turn that it fits.
    const calls = fitting.filter(({ turn }) => turn === fitting.at(-1)?.turn);
    if (outcome) {
      const names = calls.map(({ span }) => span.call.name);
      const values =
        id === undefined && calls.length > 1 ? shares(outcome.value, names, isForAll) : [outcome.value];
      for (const [at, call] of calls.slice(0, values.length).entries())
        this.#settle(call, { ...outcome, value: values[at] }, time);
    }
    return calls.length > 0;
  }

  #settle(call: Call, { code, value, durationMs }: CallResult, time: number | undefined): void {
    const { span } = call;
    this.#open.splice(this.#open.indexOf(call), 1);
    if (this.#options.repeatsResults) this.#answered.add(call.id);
    const measured =
      time !== undefined && call.time !== undefined && time >= call.time ? time - call.time : undefined;
    const duration = durationMs === undefined ? measured : durationMs * 1000;
    span.end = span.start + (duration ?? 0);
    span.untimed = duration === undefined;
    span.result = value;
    span.failure = code === 'denied' ? code : undefined;
    span.returnedFailure = code === 'failed';
    this.#found.push(span);
  }

  #begin(): RawSpan {
    if (this.#run) return this.#run;
    this.#clock ??= this.#options.start ?? Date.now() * 1000;
    return (this.#run = this.#span('run', '', undefined, 'run'));
  }

  #beginTurn(message: Message, key: string): void {
    this.#found.push(this.#span('model', message.model ?? this.#options.model ?? UNDECLARED, message, key));
    this.#turn++;
    this.#hasTurnCalls = false;
  }

  #span(
    kind: RawCall['kind'],
    name: string,
    message: Message | undefined,
    key: string,
    args?: unknown,
  ): RawSpan {
    const { traceId, workId, isLog } = this.#options;
    // Spans with no time of their own are a microsecond apart, which keeps their order.
    const start = this.#clock ?? 0;
    this.#clock = start + 1;
    return {
      traceId,
      spanId: isLog ? spanIdOf(`${message?.id} ${key}`) : (++this.#spans).toString(16),
      parentId: this.#run?.spanId,
      start,
      // A log says when an answer came, and not when it was asked for.
      end: kind === 'tool' ? undefined : start,
      untimed: true,
      call: { kind, name, args, workId },
      failure: undefined,
      returnedFailure: false,
      result: undefined,
    };
  }

  /** Whether no earlier copy of this message has shown this part of it. */
  #isFirst({ id }: Message, part: string): boolean {
    if (id === undefined) return true;
    const { size } = this.#seen;
    return this.#seen.add(`${id} ${part}`).size > size;
  }
}

/** What a reply with no id says to the calls that wait for one, from the first on. It may list a result for each. */
function shares(value: unknown, names: readonly string[], isForAll = false): unknown[] {
  const list = jsonOrText(value);
  if (!Array.isArray(list) || list.length !== names.length)
    return isForAll ? names.map(() => value) : [value];
  const isNamed = list.every((item, at) => valueAt(item, 'name') === names[at]);
  if (isNamed) return list.map((item) => valueAt(item, 'content') ?? item);
  return isForAll ? list : [value];
}

function spanIdOf(key: string): string {
  return sha256(key).slice(0, 16);
}

export function traceIdOf(key: string): string {
  return sha256(key).slice(0, 32);
}

export function firstTime(messages: readonly Message[]): number | undefined {
  return messages.map(timeOf).find((time) => time !== undefined);
}

function timeOf({ time }: Message): number | undefined {
  return time === undefined ? undefined : readTime(time);
}

/** Models reuse call ids, even within a message, so an id alone does not make a repeat. */
function twinsBefore(entries: readonly TranscriptEntry[], at: number): number {
  const [made, ...before] = entries.slice(Math.max(0, at - MAX_OPEN_CALLS), at + 1).toReversed();
  return before.filter((other) => other.kind === 'call' && made?.kind === 'call' && other.id === made.id)
    .length;
}
