import type { Fields, Message } from '../../../models/entries.ts';
import { isRecord, recordsIn } from '../../../data.ts';
import type { ConversationRecord } from './record.ts';
import { traceIdOf } from './timeline.ts';

/**
 * A conversation's trace id, which is the same when it is saved again with its fields in another order. Stores hold
 * ids that were made this way, so what goes into the digest of a plain chat must not change.
 */
export function conversationId({ labels }: ConversationRecord, messages: readonly Message[]): string {
  const others = Object.entries(labels).filter(([key]) => key !== 'messages');
  const written = recordsIn(labels.messages);
  // An answer beside the messages is among the other fields.
  const isPlain =
    Array.isArray(labels.messages) &&
    written.length === labels.messages.length &&
    messages.slice(0, written.length).every((message, at) => isPlainChat(message, written[at]));
  const sorted = others.toSorted(([a], [b]) => (a < b ? -1 : 1));
  return traceIdOf(
    isPlain
      ? JSON.stringify([sorted, written.map(essentialsOf)])
      : JSON.stringify({ sorted, messages: labels.messages }, sortingKeys),
  );
}

/** Whether a message has a span, and a place in the digest, for nothing but a turn, `tool_calls` and `tool_use`. */
function isPlainChat({ role, entries, time }: Message, raw: Fields = {}): boolean {
  if (typeof raw.role !== 'string' || (role === 'model') !== (raw.role === 'assistant')) return false;
  if (time !== undefined || 'parts' in raw) return false;
  const listed = Array.isArray(raw.tool_calls)
    ? recordsIn(raw.tool_calls).filter((call) => isRecord(call.function)).length
    : Number(isRecord(raw.function_call));
  const blocks = recordsIn(raw.content).filter(({ type }) => type === 'tool_use').length;
  return entries.filter(({ kind }) => kind === 'call').length === listed + blocks;
}

function essentialsOf({ role, content, tool_call_id, tool_calls, function_call }: Fields): Fields {
  return {
    role,
    content,
    tool_call_id,
    tool_calls: Array.isArray(tool_calls)
      ? recordsIn(tool_calls).map((call) => ({ id: call.id, function: functionOf(call.function) }))
      : tool_calls,
    function_call: functionOf(function_call),
  };
}

function functionOf(made: unknown): unknown {
  return isRecord(made) ? { name: made.name, arguments: made.arguments } : made;
}

export function sortingKeys(_key: string, value: unknown): unknown {
  return isRecord(value)
    ? Object.fromEntries(Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1)))
    : value;
}
