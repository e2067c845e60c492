// ShareGPT's turns, `{ from, value }`. Its names for speakers are also found as the `role` of a chat message.
import { type Dialect, isMarkedAsError, NO_ENTRIES, result, returned } from './entries.ts';
import { callsOf } from './openai-chat.ts';
import { callsInJson } from './tagged-text.ts';

export const sharegpt: Dialect = {
  readMessage(turn) {
    const speaker = turn.from ?? turn.role;
    if (typeof speaker !== 'string') return undefined;
    const content = turn.value ?? turn.content;
    switch (speaker.normalize('NFKC').trim().toLowerCase().replace('-', '_').replace(/\.$/, '')) {
      case 'system':
      case 'developer':
        return { role: 'system', content, entries: NO_ENTRIES };
      case 'human':
      case 'user':
        return { role: 'user', content, entries: NO_ENTRIES };
      case 'gpt':
      case 'chatgpt':
      case 'assistant':
      case 'ai':
      case 'bot':
      case 'bing':
      case 'bard':
      case 'model':
        return { role: 'model', content, entries: callsOf(turn) };
      case 'function_call':
      case 'tool_call':
        return { role: 'model', entries: callsInJson(content), isPiece: true };
      case 'observation':
      case 'tool':
      case 'function':
      case 'ipython':
      case 'function_response':
      case 'tool_response':
      case 'tool_result': {
        const reply = result(turn.tool_call_id, returned(content, isMarkedAsError(turn)), turn.name);
        // LLaMA-Factory's turns alternate, so one observation answers every call before it.
        return { role: 'tool', content, entries: [{ ...reply, isForAll: speaker === 'observation' }] };
      }
      default:
        return undefined;
    }
  },
};
