// The Vercel AI SDK: its model messages in versions 4 to 6, and version 3 of its language-model interface.
import { isRecord, recordsIn, valueAt } from '../data.ts';
import {
  call,
  DENIED,
  type Dialect,
  type Fields,
  idOf,
  type CallResult,
  result,
  returned,
} from './entries.ts';
import {
  argumentText,
  type Chunk,
  type RecordedDecision,
  type AnswerFacts,
  pieces,
  type ProviderFields,
  type WireFormat,
} from './wire.ts';

export const aiSdk = {
  readPart(part) {
    const { toolCallId, toolName } = part;
    // A UI part is named for its tool, which may be called `call` or `result`.
    if ('state' in part) return undefined;
    switch (part.type) {
      case 'tool-call':
        return [call(toolCallId, toolName, part.input ?? part.args)];
      case 'tool-result':
        return [result(toolCallId, outcomeOf(part), toolName)];
      case 'tool-error':
        return [result(toolCallId, returned(part.error, true), toolName)];
      case 'tool-approval-request': {
        const callId = idOf(toolCallId ?? valueAt(part, 'toolCall.toolCallId'));
        return [{ kind: 'approval-request', id: idOf(part.approvalId), callId }];
      }
      case 'tool-approval-response':
        return [{ kind: 'approval', id: idOf(part.approvalId), isApproved: part.approved === true }];
      default:
        return undefined;
    }
  },

  readAnswer(answer) {
    if (!isRecord(answer.finishReason)) return undefined;
    const calls = recordsIn(answer.content).filter(isCallForAgent);
    return {
      model: valueAt(answer, 'response.modelId'),
      asked: calls.map(({ toolName }) => toolName),
      ...tokensOf(answer),
    };
  },

  readChunk(part) {
    switch (part.type) {
      case 'stream-start':
      case 'text-start':
        return {};
      case 'response-metadata':
        return { model: part.modelId };
      case 'tool-call':
        return isCallForAgent(part) ? { asked: [{ key: Symbol(), name: part.toolName }] } : {};
      case 'finish': {
        const hasFailed = valueAt(part, 'finishReason.unified') === 'error';
        return { ...tokensOf(part), end: hasFailed ? 'failed' : 'finished' };
      }
      default:
        return undefined;
    }
  },

  buildAnswer(decision, stamp) {
    return {
      content: decision.calls.length > 0 ? toolCallsOf(decision) : [{ type: 'text', text: decision.text }],
      ...finishOf(decision, stamp),
      response: { modelId: decision.model },
      warnings: [],
    };
  },

  buildStream(decision, stamp) {
    const { id } = stamp;
    const said = [
      { type: 'text-start', id },
      ...pieces(decision.text).map((delta) => ({ type: 'text-delta', id, delta })),
      { type: 'text-end', id },
    ];
    const called = toolCallsOf(decision).flatMap((made): Chunk[] => [
      { type: 'tool-input-start', id: made.toolCallId, toolName: made.toolName },
      ...pieces(made.input).map((delta) => ({ type: 'tool-input-delta', id: made.toolCallId, delta })),
      { type: 'tool-input-end', id: made.toolCallId },
      made,
    ]);
    return [
      { type: 'stream-start', warnings: [] },
      { type: 'response-metadata', id, modelId: decision.model },
      ...(called.length > 0 ? called : said),
      { type: 'finish', ...finishOf(decision, stamp) },
    ];
  },
} satisfies Dialect & WireFormat;

function outcomeOf({ output, result: value, isError, preliminary }: Fields): CallResult | undefined {
  if (preliminary === true) return undefined;
  if (output === undefined) return returned(value, isError === true);
  // A step's content holds the tool's own output, and a message holds it in this envelope.
  switch (valueAt(output, 'type')) {
    case 'execution-denied':
      return DENIED;
    case 'error-text':
    case 'error-json':
      return returned(valueAt(output, 'value'), true);
    case 'text':
    case 'json':
    case 'content':
      return returned(valueAt(output, 'value') ?? output, isError === true);
    default:
      return returned(output, isError === true);
  }
}

/** A tool that the provider runs is not asked of the agent. */
function isCallForAgent({ type, providerExecuted }: Fields): boolean {
  return type === 'tool-call' && providerExecuted !== true;
}

function tokensOf({ usage }: Fields): Pick<AnswerFacts, 'inputTokens' | 'outputTokens'> {
  return {
    inputTokens: valueAt(usage, 'inputTokens.total'),
    outputTokens: valueAt(usage, 'outputTokens.total'),
  };
}

function toolCallsOf({
  calls,
}: RecordedDecision): Record<'type' | 'toolCallId' | 'toolName' | 'input', string>[] {
  return calls.map(({ id, name, args }) => ({
    type: 'tool-call',
    toolCallId: id,
    toolName: name,
    input: argumentText(args),
  }));
}

function finishOf({ calls }: RecordedDecision, { tokens }: ProviderFields): Fields {
  return {
    finishReason: { unified: calls.length > 0 ? 'tool-calls' : 'stop' },
    usage: { inputTokens: { total: tokens }, outputTokens: { total: tokens } },
  };
}
