// LangChain's messages, from `dumpd` or `toJSON`, from `messages_to_dict`, and from `model_dump`.
import { isRecord, jsonOrText, recordsIn, valueAt } from '../data.ts';
import {
  call,
  type Dialect,
  type TranscriptEntry,
  type Fields,
  heldCall,
  idOf,
  isMarkedAsError,
  type Message,
  NO_ENTRIES,
  result,
  returned,
} from './entries.ts';
import { callOf, callsOf } from './openai-chat.ts';
import { openaiResponses } from './openai-responses.ts';

export const langchain: Dialect = {
  readMessage(dump) {
    const { type, id, kwargs, data } = dump;
    if (type === 'constructor' && Array.isArray(id) && isRecord(kwargs)) return messageOf(id.at(-1), kwargs);
    if (isRecord(data)) return messageOf(type, data);
    return 'content' in dump && !dump.role ? messageOf(type, dump) : undefined;
  },

  readPart(block) {
    switch (block.type) {
      case 'tool_call':
        // LLaMA-Factory writes a block of the same name, with the call as text.
        return [callOf(jsonOrText(block.value) ?? block)];
      case 'server_tool_call':
        return [call(block.id, block.name, block.args)];
      case 'server_tool_result':
      case 'server_tool_call_result':
        return [
          result(block.tool_call_id ?? block.toolCallId, returned(block.output, isMarkedAsError(block))),
        ];
      case 'invalid_tool_call':
        return invalidCall(block);
      default:
        return undefined;
    }
  },
};

/** @param type Such as `ai`, `AIMessage` or `AIMessageChunk`. */
function messageOf(type: unknown, fields: Fields): Message | undefined {
  if (typeof type !== 'string') return undefined;
  const { content } = fields;
  const id = idOf(fields.id);
  switch (type.replace(/Message(Chunk)?$/, '').toLowerCase()) {
    case 'system':
    case 'remove':
      return { role: 'system', content, entries: NO_ENTRIES };
    case 'human':
      return { role: 'user', content, entries: NO_ENTRIES, id };
    case 'ai': {
      const model = idOf(valueAt(fields, 'response_metadata.model_name'));
      return { role: 'model', content, entries: callsIn(fields), id, model };
    }
    case 'tool':
    case 'function': {
      const outcome = returned(content, isMarkedAsError(fields));
      return { role: 'tool', entries: [result(fields.tool_call_id, outcome, fields.name)], id };
    }
    default:
      return undefined;
  }
}

/** `additional_kwargs` holds the same calls as the provider wrote them, and in old dumps holds the only copy. */
function callsIn({
  tool_calls,
  invalid_tool_calls,
  additional_kwargs: raw,
}: Fields): readonly TranscriptEntry[] {
  const calls = [...callsOf({ tool_calls }), ...recordsIn(invalid_tool_calls).flatMap(invalidCall)];
  const hosted = recordsIn(valueAt(raw, 'tool_outputs')).flatMap(
    (item) => openaiResponses.readPart(item) ?? [],
  );
  return [...hosted, ...(calls.length === 0 && isRecord(raw) ? callsOf(raw) : calls)];
}

/** LangChain runs no call whose arguments it could not parse. */
function invalidCall({ id, name, args }: Fields): TranscriptEntry[] {
  return heldCall(id, name, args);
}
