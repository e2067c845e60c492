// Claude Code's session files, and what it and the Agent SDK print with `--output-format stream-json`.
import { DENIED, type TranscriptEntry, type Fields, idOf } from '../../../models/entries.ts';
import { looksLikeCall, readMessage } from '../../../models/messages.ts';
import { isRecord, valueAt } from '../../../data.ts';
import type { Found } from '../format.ts';
import type { Unplaced } from '../unplaced.ts';
import { type Log, Sessions } from './log.ts';
import { type Timeline, traceIdOf } from './timeline.ts';

/** Lines that hold no call. A `stream_event` is a piece of a message that follows whole. */
const BOOKKEEPING = new Set<unknown>([
  'system',
  'result',
  'progress',
  'stream_event',
  'tool_progress',
  'tool_use_summary',
]);
const DENIAL_KINDS = new Set<unknown>(['user-rejected', 'permission-rule', 'automode-blocked']);
/** What Claude Code answers in place of a call that it did not run. */
const REFUSALS = [
  /^The user doesn't want to (proceed with this tool use|take this action right now)/,
  /^Claude requested permissions to .*haven't granted it yet/,
  /^Permission (to use|for this) .*(has been|was) denied/s,
  /^This command requires approval/,
  /^This Bash command contains multiple operations\. The following parts? requires? approval/,
];
const UUID_LENGTH = 36;

export function isClaudeCodeLine(record: Fields): boolean {
  const { type } = record;
  if (typeof type !== 'string') return false;
  if (type === 'summary') return 'leafUuid' in record;
  if (type === 'file-history-snapshot') return true;
  if (type === 'system') return 'subtype' in record || 'parentUuid' in record;
  if (type === 'user' || type === 'assistant') return isRecord(record.message);
  return (
    'sessionId' in record &&
    ('parentUuid' in record || type === 'queue-operation' || /(^|-)(mode|title|prompt|name)$/.test(type))
  );
}

/**
 * A trace is one chain of lines, named for its first. A resumed session copies the chain with the same ids, so its
 * calls fall on themselves. A subagent or a compaction starts another chain, and the session's id makes them one job.
 */
export class ClaudeCodeLog implements Log {
  readonly #sessions = new Sessions();
  /** The trace of each line of this file. */
  readonly #traceOfLine = new Map<string | undefined, string>();
  /** The latest trace of each session of this file, and of its subagents. */
  readonly #latest = new Map<string, string>();
  #current: Timeline | undefined;

  read(record: Fields, line: number): Found[] {
    const session = idOf(record.sessionId ?? record.session_id);
    // A subagent's messages are copied into its parent's log as progress.
    const nested = record.type === 'progress' ? valueAt(record, 'data.message') : undefined;
    const entry = isRecord(nested) ? nested : record;
    const agent = idOf(
      isRecord(nested)
        ? valueAt(record, 'data.agentId')
        : (record.isSidechain && record.agentId) || undefined,
    );
    const traceId = this.#traceOf(record, session, agent);

    const isTurn = entry.type === 'user' || entry.type === 'assistant';
    if (!isTurn && (BOOKKEEPING.has(entry.type) || !(looksLikeCall(entry) || isRecord(entry.message))))
      return [];
    const timeline = (this.#current = this.#sessions.open(traceId, session));
    const message = readMessage(
      isRecord(entry.message) ? { role: entry.type, ...entry.message } : entry.message,
      false,
    );
    if (!isTurn) timeline.mark('a line is of an unknown type', { line });
    // Claude Code writes its own errors as if the model had said them.
    else if (message.model !== '<synthetic>') {
      const entries = message.entries.map((found) => withRefusal(found, entry));
      const id = message.id ?? idOf(entry.uuid) ?? `line ${line}`;
      timeline.add({ ...message, entries, id, time: entry.timestamp ?? record.timestamp }, { line });
    }
    return timeline.take();
  }

  lost(line: number): Unplaced[] {
    return this.#current ? [this.#current.unplaced('', { line })] : [];
  }

  endFile(): Found[] {
    this.#traceOfLine.clear();
    this.#latest.clear();
    this.#current = undefined;
    return this.#sessions.endFile();
  }

  #traceOf(record: Fields, session: string | undefined, agent: string | undefined): string {
    if (agent) return traceIdOf(`claude-code ${session} agent ${agent}`);
    const { parentUuid, isSidechain } = record;
    const uuid = idOf(record.uuid);
    const chain = `${session} ${isSidechain === true}`;
    // No chain begins with a result, whatever a line says of its parent.
    const isFirst = parentUuid === null && valueAt(record, 'message.content.0.type') !== 'tool_result';
    const known = isFirst ? undefined : (this.#traceOfLine.get(idOf(parentUuid)) ?? this.#latest.get(chain));
    // Only a UUID is sure to name one line among all sessions, and printed output has no chain.
    const isRoot = uuid?.length === UUID_LENGTH && 'sessionId' in record;
    const traceId =
      known ?? traceIdOf(`claude-code ${isRoot ? uuid : `${session} ${parentUuid === null && uuid}`}`);
    if (uuid) {
      this.#traceOfLine.set(uuid, traceId);
      this.#latest.set(chain, traceId);
    }
    return traceId;
  }
}

function withRefusal(entry: TranscriptEntry, { toolDenialKind }: Fields): TranscriptEntry {
  if (entry.kind !== 'result' || entry.outcome?.code !== 'failed') return entry;
  const { value } = entry.outcome;
  const isRefused =
    DENIAL_KINDS.has(toolDenialKind) ||
    (typeof value === 'string' && REFUSALS.some((words) => words.test(value)));
  return isRefused ? { ...entry, outcome: DENIED } : entry;
}
