// Files with a message on each line, and what `codex exec --json` prints. Nothing in them is sure to name one
// conversation, so each is gathered first, and its trace is named for all that it holds.
import { createHash, type Hash } from 'node:crypto';
import { type Fields, idOf, type Message, NO_ENTRIES, unplaced } from '../../../models/entries.ts';
import { looksLikeCall, readMessage } from '../../../models/messages.ts';
import { isRecord } from '../../../data.ts';
import type { Found } from '../format.ts';
import type { Unplaced } from '../unplaced.ts';
import { callOfEvent } from './codex-outcomes.ts';
import { sortingKeys } from './conversation-id.ts';
import type { Log } from './log.ts';
import { firstTime, Timeline } from './timeline.ts';

interface Gathered {
  digest: Hash;
  workId: string | undefined;
  messages: { message: Message; line: number }[];
}

const CONVERSATION_KEYS = ['conversation', 'session', 'thread', 'chat', 'work'].flatMap((word) => [
  `${word}_id`,
  `${word}Id`,
]);
const EXEC_EVENT = /^(thread\.started|turn\.(started|completed|failed)|item\.(started|updated|completed))$/;

export function isCodexExecLine({ type }: Fields): boolean {
  return typeof type === 'string' && EXEC_EVENT.test(type);
}

export class GatheredLog implements Log {
  readonly #read = new Set<string>();
  readonly #conversations = new Map<string | undefined, Gathered>();
  #current: Gathered | undefined;
  /** Codex numbers its items afresh each time that it is started. */
  #starts = 0;
  #thread: string | undefined;

  read(record: Fields, line: number): Found[] {
    if (record.type === 'thread.started') {
      this.#starts++;
      this.#thread = idOf(record.thread_id);
    }
    const name = idOf(record[CONVERSATION_KEYS.find((key) => record[key]) ?? '']) ?? this.#thread;
    const gathered = this.#conversations.get(name) ?? {
      digest: createHash('sha256'),
      workId: idOf(record.work_id),
      messages: [],
    };
    this.#conversations.set(name, (this.#current = gathered));
    gathered.digest.update(JSON.stringify(record, sortingKeys));
    const message =
      this.#starts > 0 || isCodexExecLine(record) ? this.#ofExecEvent(record) : readMessage(record);
    // What was said is not needed again, and is most of a file.
    gathered.messages.push({ message: { ...message, content: undefined }, line });
    return [];
  }

  /** The trace has no id yet, so it is marked when the file ends. */
  lost(line: number): Unplaced[] {
    const entries = [unplaced('its conversation may lack a call or a result')];
    this.#current?.messages.push({ message: { role: 'system', entries }, line });
    return [];
  }

  endFile(): Found[] {
    const found = [...this.#conversations.values()].flatMap(({ digest, workId, messages }) => {
      const traceId = digest.digest('hex').slice(0, 32);
      if (this.#read.has(traceId)) return [];
      this.#read.add(traceId);
      const start = firstTime(messages.map(({ message }) => message));
      const timeline = new Timeline({ traceId, workId, start });
      for (const { message, line } of messages) timeline.add(message, { line });
      return [...timeline.flush(), ...timeline.neverApproved()];
    });
    this.#conversations.clear();
    this.#current = this.#thread = undefined;
    this.#starts = 0;
    return found;
  }

  #ofExecEvent({ type, item }: Fields): Message {
    if (!isRecord(item)) return { role: 'user', entries: NO_ENTRIES };
    const id = `${this.#starts} ${idOf(item.id)}`;
    const call = callOfEvent(item);
    if (call)
      return {
        role: 'model',
        id,
        entries: [type === 'item.completed' ? call : { ...call, outcome: undefined }],
      };
    if (looksLikeCall(item)) return { role: 'system', entries: [unplaced('an item is of an unknown type')] };
    return { role: item.type === 'agent_message' ? 'model' : 'system', id, entries: NO_ENTRIES };
  }
}
