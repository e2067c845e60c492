// OpenAI's Chat Completions.
import { isRecord, jsonOrText, recordsIn, valueAt } from '../data.ts';
import {
  call,
  type Dialect,
  type TranscriptEntry,
  type Fields,
  isMarkedAsError,
  NO_ENTRIES,
  result,
  returned,
  unplaced,
} from './entries.ts';
import {
  argumentText,
  CREATED_AT_SECONDS,
  type RecordedDecision,
  type AnswerFacts,
  pieces,
  type ProviderFields,
  type WireFormat,
} from './wire.ts';

export const openaiChat = {
  readMessage(message) {
    const { role, content } = message;
    switch (role) {
      case 'system':
      case 'developer':
        return { role: 'system', content, entries: NO_ENTRIES };
      case 'user':
        return { role, content, entries: NO_ENTRIES };
      case 'assistant':
        return { role: 'model', content, entries: callsOf(message) };
      case 'tool':
      case 'function': {
        const outcome = returned(content, isMarkedAsError(message));
        const id = message.tool_call_id ?? message.toolCallId;
        return { role: 'tool', content, entries: [result(id, outcome, message.name ?? message.tool_name)] };
      }
      default:
        return undefined;
    }
  },

  messagesOfAnswer(answer) {
    const message = valueAt(answer, 'choices.0.message');
    return isRecord(message) ? [message] : undefined;
  },

  readAnswer(answer) {
    const message = valueAt(answer, 'choices.0.message');
    if (!isRecord(message)) return undefined;
    const asked = recordsIn(message.tool_calls).map((made) => valueAt(made, 'function.name'));
    return { ...factsOf(answer), asked };
  },

  readChunk(chunk) {
    if (!Array.isArray(chunk.choices)) return undefined;
    const first = recordsIn(chunk.choices).find(({ index }) => !index);
    return {
      ...factsOf(chunk),
      asked: recordsIn(valueAt(first, 'delta.tool_calls')).map((made) => ({
        key: made.index ?? made.id,
        name: valueAt(made, 'function.name'),
      })),
      end: first?.finish_reason ? (first.finish_reason === 'error' ? 'failed' : 'finished') : undefined,
    };
  },

  buildAnswer(decision, stamp) {
    const said =
      decision.calls.length > 0
        ? { content: null, refusal: null, tool_calls: toolCallsOf(decision) }
        : { content: decision.text, refusal: null };
    const message = { role: 'assistant', ...said };
    const choices = [{ index: 0, message, logprobs: null, finish_reason: finishReasonOf(decision) }];
    return { ...headOf(decision, stamp), object: 'chat.completion', choices, usage: usageOf(stamp) };
  },

  /** @param hasUsage Whether the request has `stream_options.include_usage`, which adds a chunk with no choices. */
  buildStream(decision, stamp, hasUsage: boolean = false) {
    const isText = decision.calls.length === 0;
    const deltas = [
      { role: 'assistant', content: isText ? '' : null },
      ...(isText ? pieces(decision.text).map((content) => ({ content })) : []),
      ...toolCallsOf(decision).flatMap((made, index) => [
        { tool_calls: [{ index, ...made, function: { name: made.function.name, arguments: '' } }] },
        ...pieces(made.function.arguments).map((piece) => ({
          tool_calls: [{ index, function: { arguments: piece } }],
        })),
      ]),
    ];
    return [
      ...deltas.map((delta) => ({ choices: [{ index: 0, delta, logprobs: null, finish_reason: null }] })),
      { choices: [{ index: 0, delta: {}, logprobs: null, finish_reason: finishReasonOf(decision) }] },
      ...(hasUsage ? [{ choices: [], usage: usageOf(stamp) }] : []),
    ].map((chunk) => ({ ...headOf(decision, stamp), object: 'chat.completion.chunk', ...chunk }));
  },
} satisfies Dialect & WireFormat;

/** The calls in `tool_calls`, or in the older `function_call`. */
export function callsOf({ tool_calls, toolCalls, function_call }: Fields): readonly TranscriptEntry[] {
  // A database column or a data set often holds the list as text.
  const list = jsonOrText(tool_calls ?? toolCalls) || [];
  if (!Array.isArray(list)) return [unplaced('tool_calls is not a list')];
  if (list.length > 0) return list.map(callOf);
  return function_call ? [callOf(jsonOrText(function_call))] : NO_ENTRIES;
}

export function callOf(made: unknown): TranscriptEntry {
  if (!isRecord(made)) return unplaced('a call is not an object');
  const body = [made.function, made.custom].find(isRecord) ?? made;
  return call(made.id, body.name, body.arguments ?? body.args ?? body.input ?? body.parameters);
}

function factsOf({ model, usage }: Fields): Omit<AnswerFacts, 'asked'> {
  return {
    model,
    inputTokens: valueAt(usage, 'prompt_tokens'),
    outputTokens: valueAt(usage, 'completion_tokens'),
  };
}

interface ToolCall {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
}

function toolCallsOf({ calls }: RecordedDecision): ToolCall[] {
  return calls.map(({ id, name, args }) => ({
    id,
    type: 'function',
    function: { name, arguments: argumentText(args) },
  }));
}

function finishReasonOf({ calls }: RecordedDecision): string {
  return calls.length > 0 ? 'tool_calls' : 'stop';
}

function headOf({ model }: RecordedDecision, { id }: ProviderFields): Fields {
  return { id: `chatcmpl-${id}`, created: CREATED_AT_SECONDS, model };
}

function usageOf({ tokens }: ProviderFields): Fields {
  return { prompt_tokens: tokens, completion_tokens: tokens, total_tokens: 2 * tokens };
}
