// Amazon Bedrock's Converse. Its messages have the usual roles, and each block is an object with one key.
import { isRecord, recordsIn, valueAt } from '../data.ts';
import { call, type Dialect, isMarkedAsError, result, returned } from './entries.ts';

export const bedrock: Dialect = {
  readPart({ toolUse, toolResult }) {
    if (isRecord(toolUse)) return [call(toolUse.toolUseId, toolUse.name, toolUse.input)];
    if (!isRecord(toolResult)) return undefined;
    const { toolUseId, content } = toolResult;
    const data = recordsIn(content).find((block) => 'json' in block)?.json;
    return [result(toolUseId, returned(data ?? content, isMarkedAsError(toolResult)))];
  },

  messagesOfAnswer(answer) {
    const message = valueAt(answer, 'output.message');
    return isRecord(message) ? [message] : undefined;
  },
};
