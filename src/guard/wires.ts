import { isRecord, valueAt } from '../policy/data.ts';
import type { Wire } from '../policy/event.ts';
import type { RawAnswer } from '../policy/event-builder.ts';

/** What a model decided in one turn of a recording: to call these tools or, with none, to answer. */
export interface Decision {
  model: string;
  calls: { id: string; name: string; args: unknown }[];
  /** A stand-in. What the model wrote was never stored. */
  text: string;
}

interface WireFormat {
  /** What is noted of an answer, or nothing if the answer is of another format. */
  read(answer: unknown): Omit<RawAnswer, 'wire'> | undefined;
  rebuild(decision: Decision): unknown;
}

const WIRES: Record<Exclude<Wire, 'custom'>, WireFormat> = {
  'openai-chat': {
    read: (answer) =>
      isRecord(valueAt(answer, 'choices.0.message'))
        ? {
            model: valueAt(answer, 'model'),
            asked: itemsAt(answer, 'choices.0.message.tool_calls').map((call) =>
              valueAt(call, 'function.name'),
            ),
            inputTokens: valueAt(answer, 'usage.prompt_tokens'),
            outputTokens: valueAt(answer, 'usage.completion_tokens'),
          }
        : undefined,
    rebuild({ model, calls, text }) {
      const tool_calls = calls.map(({ id, name, args }) => ({
        id,
        type: 'function',
        function: { name, arguments: JSON.stringify(args) },
      }));
      const choice =
        calls.length > 0
          ? { finish_reason: 'tool_calls', message: { role: 'assistant', content: null, tool_calls } }
          : { finish_reason: 'stop', message: { role: 'assistant', content: text } };
      const usage = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 };
      return {
        id: 'replay',
        object: 'chat.completion',
        created: 0,
        model,
        choices: [{ index: 0, ...choice }],
        usage,
      };
    },
  },
  'openai-responses': {
    read: (answer) =>
      valueAt(answer, 'object') === 'response' ? factsOf(answer, 'output', 'function_call') : undefined,
    rebuild({ model, calls, text }) {
      const said = {
        type: 'message',
        role: 'assistant',
        content: [{ type: 'output_text', text, annotations: [] }],
      };
      const called = calls.map(({ id, name, args }) => ({
        type: 'function_call',
        call_id: id,
        name,
        arguments: JSON.stringify(args),
      }));
      const output =
        calls.length > 0 ? { output: called, output_text: '' } : { output: [said], output_text: text };
      const usage = { input_tokens: 0, output_tokens: 0, total_tokens: 0 };
      return { id: 'replay', object: 'response', status: 'completed', model, ...output, usage };
    },
  },
  anthropic: {
    read: (answer) =>
      valueAt(answer, 'type') === 'message' ? factsOf(answer, 'content', 'tool_use') : undefined,
    rebuild({ model, calls, text }) {
      const turn =
        calls.length > 0
          ? {
              stop_reason: 'tool_use',
              content: calls.map(({ id, name, args }) => ({ type: 'tool_use', id, name, input: args })),
            }
          : { stop_reason: 'end_turn', content: [{ type: 'text', text }] };
      return {
        id: 'replay',
        type: 'message',
        role: 'assistant',
        model,
        ...turn,
        usage: { input_tokens: 0, output_tokens: 0 },
      };
    },
  },
  'ai-sdk': {
    read: (answer) =>
      isRecord(valueAt(answer, 'finishReason'))
        ? {
            model: valueAt(answer, 'response.modelId'),
            asked: itemsAt(answer, 'content', 'tool-call').map(({ toolName }) => toolName),
            inputTokens: valueAt(answer, 'usage.inputTokens.total'),
            outputTokens: valueAt(answer, 'usage.outputTokens.total'),
          }
        : undefined,
    rebuild({ model, calls, text }) {
      const called = calls.map(({ id, name, args }) => ({
        type: 'tool-call',
        toolCallId: id,
        toolName: name,
        input: JSON.stringify(args),
      }));
      return {
        content: calls.length > 0 ? called : [{ type: 'text', text }],
        finishReason: { unified: calls.length > 0 ? 'tool-calls' : 'stop' },
        usage: { inputTokens: { total: 0 }, outputTokens: { total: 0 } },
        response: { modelId: model },
        warnings: [],
      };
    },
  },
  text: {
    read: (answer) => (typeof answer === 'string' ? { asked: [] } : undefined),
    rebuild: ({ text }) => text,
  },
};

const READ_ORDER = ['openai-chat', 'openai-responses', 'anthropic', 'ai-sdk', 'text'] as const;

/** Notes a model's answer: its format, its version, the names of the tools it asks for, and token counts. */
export function readAnswer(answer: unknown, isCustom: boolean): RawAnswer {
  try {
    for (const wire of READ_ORDER) {
      const facts = WIRES[wire].read(answer);
      // Only the agent knows what a text means to it, so with `rebuild` a text names no tools.
      if (facts && !(isCustom && wire === 'text')) return { ...facts, wire: isCustom ? 'custom' : wire };
    }
  } catch {
    // A getter that throws must not cost the agent its answer.
  }
  return { wire: isCustom ? 'custom' : undefined };
}

export function rebuildAnswer(wire: Exclude<Wire, 'custom'>, decision: Decision): unknown {
  return WIRES[wire].rebuild(decision);
}

function factsOf(answer: unknown, list: string, callType: string): Omit<RawAnswer, 'wire'> {
  return {
    model: valueAt(answer, 'model'),
    asked: itemsAt(answer, list, callType).map(({ name }) => name),
    inputTokens: valueAt(answer, 'usage.input_tokens'),
    outputTokens: valueAt(answer, 'usage.output_tokens'),
  };
}

function itemsAt(answer: unknown, path: string, type?: string): Record<string, unknown>[] {
  const list = valueAt(answer, path);
  return Array.isArray(list)
    ? list.filter(isRecord).filter((item) => type === undefined || item.type === type)
    : [];
}
