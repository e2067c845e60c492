// OpenAI's Responses. Its conversation is a list of items, of which only some are messages.
import { recordsIn, valueAt } from '../data.ts';
import {
  call,
  type Dialect,
  type TranscriptEntry,
  type Fields,
  heldCall,
  idOf,
  isMarkedAsError,
  NO_ENTRIES,
  type CallResult,
  result,
  returned,
} from './entries.ts';
import {
  argumentText,
  type Chunk,
  CREATED_AT_SECONDS,
  type RecordedDecision,
  type AnswerFacts,
  pieces,
  type ProviderFields,
  type WireFormat,
} from './wire.ts';

type ReadItem = (item: Fields) => readonly TranscriptEntry[];

/** A built-in tool that is answered by a later item. Its own `status` only says that the model wrote it out. */
const asked =
  (name: string, argsOf: (item: Fields) => unknown): ReadItem =>
  (item) => [call(callIdOf(item), name, argsOf(item))];

/** A tool that OpenAI runs, whose one item holds the outcome too. */
const hosted =
  (name: string, argsOf: (item: Fields) => unknown, field: string): ReadItem =>
  (item) => [call(item.id, name, argsOf(item) ?? {}, outcomeOf(item, item[field]))];

const named: ReadItem = (item) => [call(callIdOf(item), item.name, item.arguments ?? item.input)];

const answered: ReadItem = (item) => [
  result(callIdOf(item), outcomeOf(item, item.output ?? item.result ?? item.tools)),
];

const MODEL_ITEMS = new Map<unknown, ReadItem>([
  ['reasoning', () => NO_ENTRIES],
  ['function_call', named],
  ['custom_tool_call', named],
  ['computer_call', asked('computer', ({ action, actions }) => action ?? { actions })],
  ['local_shell_call', asked('local_shell', ({ action }) => action)],
  ['shell_call', asked('shell', ({ action }) => action)],
  ['apply_patch_call', asked('apply_patch', ({ operation }) => operation)],
  // A search that OpenAI runs has no `call_id`, and its output has an `id` of its own.
  ['tool_search_call', (item) => [call(item.call_id, 'tool_search', item.arguments)]],
  ['program', asked('program', ({ code }) => ({ code }))],
  ['web_search_call', hosted('web_search', ({ action }) => action, 'results')],
  ['file_search_call', hosted('file_search', ({ queries }) => ({ queries }), 'results')],
  ['code_interpreter_call', hosted('code_interpreter', ({ code }) => ({ code }), 'outputs')],
  ['image_generation_call', hosted('image_generation', () => ({}), 'result')],
  ['mcp_approval_request', (item) => heldCall(item.id, item.name, item.arguments)],
  [
    'mcp_call',
    (item) => {
      const outcome = item.error ? returned(item.error, true) : outcomeOf(item, item.output);
      return [call(item.approval_request_id ?? item.id, item.name, item.arguments, outcome)];
    },
  ],
]);

const TOOL_ITEMS = new Map<unknown, ReadItem>([
  ['function_call_output', answered],
  ['function_call_result', answered],
  ['custom_tool_call_output', answered],
  ['computer_call_output', answered],
  ['local_shell_call_output', answered],
  ['apply_patch_call_output', answered],
  ['tool_search_output', (item) => [result(item.call_id, outcomeOf(item, item.tools), 'tool_search')]],
  ['program_output', answered],
  ['shell_call_output', (item) => [result(item.call_id, shellOutcomeOf(item))]],
  [
    'mcp_approval_response',
    (item) => [{ kind: 'approval', id: idOf(item.approval_request_id), isApproved: item.approve === true }],
  ],
]);

const BOOKKEEPING_ITEMS = new Set<unknown>([
  'mcp_list_tools',
  'additional_tools',
  'compaction',
  'compaction_trigger',
]);

export const openaiResponses = {
  /** An item of the type `message` has the roles and content of Chat Completions, and is read as that. */
  readMessage(item) {
    const { type } = item;
    if (type === undefined) return undefined;
    const ofModel = MODEL_ITEMS.get(type);
    if (ofModel) return { role: 'model', entries: ofModel(item), isPiece: true };
    const ofTool = TOOL_ITEMS.get(type);
    if (ofTool) return { role: 'tool', entries: ofTool(item) };
    return BOOKKEEPING_ITEMS.has(type) ? { role: 'system', entries: NO_ENTRIES } : undefined;
  },

  messagesOfAnswer: ({ output }) => (Array.isArray(output) ? output : undefined),

  readPart(part) {
    return (MODEL_ITEMS.get(part.type) ?? TOOL_ITEMS.get(part.type))?.(part);
  },

  readAnswer(answer) {
    if (answer.object !== 'response') return undefined;
    const calls = recordsIn(answer.output).filter(({ type }) => type === 'function_call');
    return { ...factsOf(answer), asked: calls.map(({ name }) => name) };
  },

  readChunk(event) {
    const { type } = event;
    if (typeof type !== 'string' || !type.startsWith('response.')) return undefined;
    if (valueAt(event, 'item.type') === 'function_call')
      return { asked: [{ key: event.output_index, name: valueAt(event, 'item.name') }] };
    const hasFinished = type === 'response.completed' || type === 'response.incomplete';
    return {
      ...factsOf(event.response),
      end: hasFinished ? 'finished' : type === 'response.failed' ? 'failed' : undefined,
    };
  },

  buildAnswer: responseOf,

  buildStream(decision, stamp) {
    const response = responseOf(decision, stamp);
    const events = [
      { type: 'response.created', response: { ...response, status: 'in_progress', output: [], usage: null } },
      ...outputOf(decision, stamp).flatMap((item, output_index) =>
        eventsOf(item).map((event) => ({ ...event, item_id: item.id, output_index })),
      ),
      { type: 'response.completed', response },
    ];
    return events.map((event, sequence_number) => ({ ...event, sequence_number }));
  },
} satisfies Dialect & WireFormat;

/** The Agents SDK for JavaScript writes `callId`. */
function callIdOf({ call_id, callId, id }: Fields): unknown {
  return call_id ?? callId ?? id;
}

function outcomeOf(item: Fields, content: unknown): CallResult | undefined {
  if (isMarkedAsError(item)) return returned(content, true);
  return (item.status ?? 'completed') === 'completed' ? returned(content) : undefined;
}

function shellOutcomeOf(item: Fields): CallResult | undefined {
  const hasFailed = recordsIn(item.output).some(
    ({ outcome }) => valueAt(outcome, 'type') === 'timeout' || Boolean(valueAt(outcome, 'exit_code')),
  );
  return hasFailed ? returned(item.output, true) : outcomeOf(item, item.output);
}

function factsOf(response: unknown): Omit<AnswerFacts, 'asked'> {
  return {
    model: valueAt(response, 'model'),
    inputTokens: valueAt(response, 'usage.input_tokens'),
    outputTokens: valueAt(response, 'usage.output_tokens'),
  };
}

type Output = { id: string; status: 'completed' } & (
  | { type: 'message'; role: 'assistant'; content: [{ type: 'output_text'; text: string; annotations: [] }] }
  | { type: 'function_call'; call_id: string; name: string; arguments: string }
);

function outputOf({ text, calls }: RecordedDecision, stamp: ProviderFields): Output[] {
  const status = 'completed';
  if (calls.length > 0) {
    return calls.map(({ id, name, args }) => ({
      id: `fc_${id}`,
      status,
      type: 'function_call',
      call_id: id,
      name,
      arguments: argumentText(args),
    }));
  }
  return [
    {
      id: `msg_${stamp.id}`,
      status,
      type: 'message',
      role: 'assistant',
      content: [{ type: 'output_text', text, annotations: [] }],
    },
  ];
}

function responseOf(
  decision: RecordedDecision,
  stamp: ProviderFields,
): Fields & { id: string; output: Output[] } {
  const { id, tokens } = stamp;
  return {
    id: `resp_${id}`,
    object: 'response',
    created_at: CREATED_AT_SECONDS,
    model: decision.model,
    error: null,
    incomplete_details: null,
    status: 'completed',
    output: outputOf(decision, stamp),
    usage: {
      input_tokens: tokens,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: tokens,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: 2 * tokens,
    },
  };
}

function eventsOf(item: Output): Chunk[] {
  const added = (empty: object): Chunk => ({
    type: 'response.output_item.added',
    item: { ...item, status: 'in_progress', ...empty },
  });
  const done = { type: 'response.output_item.done', item };
  if (item.type === 'function_call') {
    return [
      added({ arguments: '' }),
      ...pieces(item.arguments).map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
      { type: 'response.function_call_arguments.done', name: item.name, arguments: item.arguments },
      done,
    ];
  }
  const [part] = item.content;
  const inside = [
    { type: 'response.content_part.added', part: { ...part, text: '' } },
    ...pieces(part.text).map((delta) => ({ type: 'response.output_text.delta', delta })),
    { type: 'response.output_text.done', text: part.text },
    { type: 'response.content_part.done', part },
  ];
  return [added({ content: [] }), ...inside.map((event) => ({ ...event, content_index: 0 })), done];
}
