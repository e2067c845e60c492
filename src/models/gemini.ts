// Google's Gemini, as its REST API spells it (`functionCall`) and as its Python SDK does (`function_call`).
import { isRecord, valueAt } from '../data.ts';
import {
  call,
  type Dialect,
  type Fields,
  idOf,
  type Message,
  NO_ENTRIES,
  type MessageRole,
  result,
  returned,
} from './entries.ts';

const ROLES = new Map<unknown, MessageRole>([
  ['model', 'model'],
  ['assistant', 'model'],
  ['system', 'system'],
]);
const CODE_TOOL = 'code_execution';

export const gemini: Dialect = {
  readMessage(message) {
    const isEvent = 'author' in message && ('invocation_id' in message || 'invocationId' in message);
    if (!isEvent) return Array.isArray(message.parts) ? contentOf(message) : undefined;
    // An event of the Agent Development Kit holds a message, a streamed piece of the next one, or neither.
    const { content, partial } = message;
    return isRecord(content) && partial !== true
      ? contentOf(content)
      : { role: 'system', entries: NO_ENTRIES };
  },

  readPart(part) {
    const made = part.functionCall ?? part.function_call;
    if (isRecord(made)) return [call(made.id, made.name, made.args ?? {})];

    const reply = part.functionResponse ?? part.function_response;
    if (isRecord(reply)) {
      const { id, name, response } = reply;
      const isFinal = (reply.willContinue ?? reply.will_continue) !== true;
      // The API reserves the key `error` of a response for a failure.
      return [
        result(id, isFinal ? returned(response, Boolean(valueAt(response, 'error'))) : undefined, name),
      ];
    }

    // A tool that Google runs, such as its search.
    const hosted = part.toolCall ?? part.tool_call;
    const tool = idOf(valueAt(hosted, 'toolType') ?? valueAt(hosted, 'tool_type'));
    if (isRecord(hosted) && tool) return [call(hosted.id, tool.toLowerCase(), hosted.args ?? {})];
    const found = part.toolResponse ?? part.tool_response;
    if (isRecord(found)) return [result(found.id, returned(found.response))];

    const code = part.executableCode ?? part.executable_code;
    if (isRecord(code)) return [call(code.id, CODE_TOOL, { code: code.code })];

    const ran = part.codeExecutionResult ?? part.code_execution_result;
    return isRecord(ran)
      ? [result(ran.id, returned(ran.output, ran.outcome !== 'OUTCOME_OK'), CODE_TOOL)]
      : undefined;
  },

  messagesOfAnswer(answer) {
    const content = valueAt(answer, 'candidates.0.content');
    return isRecord(content) ? [{ parts: [], ...content, role: 'model' }] : undefined;
  },
};

function contentOf({ role, parts }: Fields): Message {
  return { role: ROLES.get(role) ?? 'user', content: parts, entries: NO_ENTRIES };
}
