// Codex's session files, which hold items of OpenAI's Responses.
import {
  type CallEntry,
  type TranscriptEntry,
  type Fields,
  idOf,
  type Message,
  NO_ENTRIES,
} from '../../../models/entries.ts';
import { looksLikeCall, readMessage } from '../../../models/messages.ts';
import { isRecord } from '../../../data.ts';
import { sha256 } from '../../../digest.ts';
import { readTime } from '../../times.ts';
import type { Found } from '../format.ts';
import type { Unplaced } from '../unplaced.ts';
import { callOfEvent, outcomeOfOutput } from './codex-outcomes.ts';
import { sortingKeys } from './conversation-id.ts';
import { type Log, Sessions } from './log.ts';
import { type Timeline, traceIdOf } from './timeline.ts';

const ENVELOPES = new Set<unknown>([
  'session_meta',
  'response_item',
  'event_msg',
  'turn_context',
  'compacted',
]);
const BOOKKEEPING_ITEMS = new Set<unknown>([
  'ghost_snapshot',
  'agent_message',
  'context_compaction',
  'compaction_summary',
]);

const CALL_EVENT = /(^|_)(tool|function)_(call|use)(_|$)/;

export function isCodexLine(record: Fields): boolean {
  return (ENVELOPES.has(record.type) && isRecord(record.payload)) || isOldHeader(record);
}

/** Until September 2025, a file had this line and then bare items. */
function isOldHeader(record: Fields): boolean {
  return (
    'instructions' in record && 'timestamp' in record && 'id' in record && Object.keys(record).length <= 4
  );
}

/** A trace is one session with its forks, which copy its first line and its items. */
export class CodexLog implements Log {
  readonly #sessions = new Sessions();
  #session: { id: string | undefined; start: number | undefined } | undefined;
  #timeline: Timeline | undefined;
  #model: string | undefined;
  /** How often each item has been seen in this file. */
  readonly #counts = new Map<string, number>();
  readonly #callIds = new Set<string | undefined>();
  /** The calls that events told of. A script's calls have no item, so an event is all that there is of them. */
  readonly #events = new Map<string | undefined, { call: CallEntry; time: unknown; line: number }>();
  /** The lines of the other events that tell of a call, by its id. */
  readonly #unread = new Map<string | undefined, number>();

  read(record: Fields, line: number): Found[] {
    const { type, timestamp } = record;
    const payload = isRecord(record.payload) ? record.payload : record;
    if (type === 'session_meta' || isOldHeader(record)) return this.#begin(payload, timestamp);
    if (type === 'turn_context') this.#model = idOf(payload.model);
    else if (type === 'event_msg') this.#readEvent(payload, timestamp, line);
    else if (type === 'response_item' || (payload === record && type !== undefined))
      this.#readItem(payload, timestamp, line);
    else if (looksLikeCall(payload)) this.#open(payload).mark('a line is of an unknown type', { line });
    return this.#timeline?.take() ?? [];
  }

  lost(line: number): Unplaced[] {
    return this.#session || this.#timeline ? [this.#open({}).unplaced('', { line })] : [];
  }

  endFile(): Found[] {
    this.#endSession();
    return this.#sessions.endFile();
  }

  #begin(meta: Fields, timestamp: unknown): Found[] {
    this.#endSession();
    // A fork's own first line is followed by its parent's, and so on back to the first session.
    this.#session = {
      id: idOf(meta.forked_from_id ?? meta.id),
      start: readTime(meta.timestamp ?? timestamp),
    };
    return [];
  }

  #endSession(): void {
    for (const { call, time, line } of this.#events.values()) {
      if (!this.#callIds.has(call.id))
        this.#open({ id: call.id }).add({ role: 'tool', entries: [call], id: call.id, time }, { line });
    }
    for (const [id, line] of this.#unread) {
      if (!this.#callIds.has(id) && !this.#events.has(id))
        this.#open({ id }).mark('an event tells of a call that no item holds', { line });
    }
    this.#session = this.#timeline = this.#model = undefined;
    for (const seen of [this.#counts, this.#callIds, this.#events, this.#unread]) seen.clear();
  }

  /** @param first Names the trace of a file that has lost its first line. */
  #open(first: Fields): Timeline {
    const { id, start } = this.#session ?? {};
    return (this.#timeline ??= this.#sessions.open(
      traceIdOf(`codex ${id ?? JSON.stringify(first, sortingKeys)}`),
      id,
      start,
    ));
  }

  #readEvent(event: Fields, time: unknown, line: number): void {
    const call = callOfEvent(event.type === 'item_completed' && isRecord(event.item) ? event.item : event);
    if (call) this.#events.set(call.id, { call, time, line });
    else if (CALL_EVENT.test(idOf(event.type) ?? ''))
      this.#unread.set(idOf(event.call_id ?? event.callId), line);
  }

  #readItem(item: Fields, time: unknown, line: number): void {
    const message: Message = BOOKKEEPING_ITEMS.has(item.type)
      ? { role: 'system', entries: NO_ENTRIES }
      : readMessage(item, false);
    for (const entry of message.entries) if (entry.kind === 'call') this.#callIds.add(entry.id);
    // Few items have an id. Their place in the file would not do, since a fork has lines of its own.
    const name = sha256(
      JSON.stringify(item.call_id ? [item.type, item.call_id, item.name, item.arguments] : item, sortingKeys),
    );
    const count = (this.#counts.get(name) ?? 0) + 1;
    this.#counts.set(name, count);
    const entries = message.entries.map((entry) => this.#judged(entry));
    this.#open({ item, time }).add(
      { ...message, entries, id: `${name} ${count}`, time, model: this.#model },
      { line },
    );
  }

  #judged(entry: TranscriptEntry): TranscriptEntry {
    if (entry.kind !== 'result' || !entry.outcome) return entry;
    const outcome = outcomeOfOutput(entry.outcome);
    const told = this.#events.get(entry.id)?.call.outcome?.code ?? 'ok';
    return {
      ...entry,
      outcome: told === 'ok' || outcome.code === 'denied' ? outcome : { ...outcome, code: told },
    };
  }
}
