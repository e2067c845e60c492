// Anthropic's Messages.
import { recordsIn, valueAt } from '../data.ts';
import { call, type Dialect, type Fields, result, returned } from './entries.ts';
import {
  argumentText,
  type Chunk,
  type RecordedDecision,
  type AnswerFacts,
  pieces,
  type ProviderFields,
  type WireFormat,
} from './wire.ts';

const CALL_BLOCKS = new Set(['tool_use', 'server_tool_use', 'mcp_tool_use']);

export const anthropic = {
  readPart(block) {
    const { type, content } = block;
    if (typeof type !== 'string') return undefined;
    if (CALL_BLOCKS.has(type)) return [call(block.id, block.name, block.input)];
    // Each server tool has a result block of its own, such as `web_search_tool_result`.
    if (type !== 'tool_result' && !(type.endsWith('_tool_result') && 'tool_use_id' in block))
      return undefined;
    const hasFailed = block.is_error === true || (type !== 'tool_result' && isServerToolFailure(content));
    return [result(block.tool_use_id, returned(content, hasFailed))];
  },

  messagesOfAnswer: (answer) => (answer.type === 'message' ? [answer] : undefined),

  readAnswer(answer) {
    if (answer.type !== 'message') return undefined;
    const calls = recordsIn(answer.content).filter(({ type }) => type === 'tool_use');
    return { ...factsOf(answer), asked: calls.map(({ name }) => name) };
  },

  readChunk(event) {
    switch (event.type) {
      case 'message_start':
        return factsOf(event.message);
      case 'content_block_start':
        return valueAt(event, 'content_block.type') === 'tool_use'
          ? { asked: [{ key: event.index, name: valueAt(event, 'content_block.name') }] }
          : {};
      case 'message_delta':
        return { ...factsOf(event), end: valueAt(event, 'delta.stop_reason') ? 'finished' : undefined };
      case 'message_stop':
        return { end: 'finished' };
      default:
        return undefined;
    }
  },

  buildAnswer: messageOf,

  buildStream(decision, stamp) {
    const blocks = blocksOf(decision).flatMap((block, index): Chunk[] => {
      const empty = block.type === 'text' ? { ...block, text: '' } : { ...block, input: {} };
      const deltas =
        block.type === 'text'
          ? pieces(block.text).map((text) => ({ type: 'text_delta', text }))
          : pieces(argumentText(block.input)).map((partial_json) => ({
              type: 'input_json_delta',
              partial_json,
            }));
      return [
        { type: 'content_block_start', index, content_block: empty },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ];
    });
    return [
      { type: 'message_start', message: { ...messageOf(decision, stamp), content: [], stop_reason: null } },
      ...blocks,
      { type: 'message_delta', delta: stopOf(decision), usage: { output_tokens: stamp.tokens } },
      { type: 'message_stop' },
    ];
  },
} satisfies Dialect & WireFormat;

/** A server tool has no `is_error`: it answers with an error block, or with the exit code of the code it ran. */
function isServerToolFailure(content: unknown): boolean {
  return Boolean(valueAt(content, 'error_code') ?? valueAt(content, 'return_code'));
}

function factsOf(message: unknown): Omit<AnswerFacts, 'asked'> {
  return {
    model: valueAt(message, 'model'),
    inputTokens: valueAt(message, 'usage.input_tokens'),
    outputTokens: valueAt(message, 'usage.output_tokens'),
  };
}

type Block = { type: 'text'; text: string } | { type: 'tool_use'; id: string; name: string; input: unknown };

function blocksOf({ calls, text }: RecordedDecision): Block[] {
  return calls.length > 0
    ? calls.map(({ id, name, args }) => ({ type: 'tool_use', id, name, input: args }))
    : [{ type: 'text', text }];
}

function stopOf({ calls }: RecordedDecision): Fields {
  return { stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn', stop_sequence: null };
}

function messageOf(decision: RecordedDecision, { id, tokens }: ProviderFields): Fields {
  return {
    id: `msg_${id}`,
    type: 'message',
    role: 'assistant',
    model: decision.model,
    content: blocksOf(decision),
    ...stopOf(decision),
    usage: { input_tokens: tokens, output_tokens: tokens },
  };
}
