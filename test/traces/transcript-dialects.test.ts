import {
  AIMessage,
  HumanMessage,
  mapChatMessagesToStoredMessages,
  ToolMessage,
} from '@langchain/core/messages';
import { jsonSchema, readUIMessageStream, simulateReadableStream, stepCountIs, streamText } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { describe, expect, test } from 'vitest';
import { buildStream } from '../../src/models/wires.ts';
import { gapsOf } from '../../src/policy/gaps.ts';
import { mayHaveLanded } from '../../src/policy/acts.ts';
import { imported, KEYS, lines } from './vendors.ts';

const json = JSON.stringify;
const name = 'lookup';
const args = { id: 'o-1' };
const found = { days: 25 };
const toolsIn = ({ events }) => events.filter(({ kind }) => kind === 'tool');
const codesOf = async (...records) => {
  const result = await imported(lines(records));
  expect(result.badLines).toEqual([]);
  return toolsIn(result).map(({ code }) => code);
};
const assistant = (...content) => ({ role: 'assistant', content });
const user = (...content) => ({ role: 'user', content });

const langchain = (id, status) => [
  new AIMessage({
    content: [{ type: 'tool_use', id, name, input: {} }],
    tool_calls: [{ id, name, args }],
    additional_kwargs: { tool_calls: [{ id, type: 'function', function: { name, arguments: json(args) } }] },
  }),
  new ToolMessage({ tool_call_id: id, content: json(found), status }),
];

/** One call and its result, which is marked as an error if the dialect has a mark. The call comes first. */
const MARKING = {
  'OpenAI Chat Completions': (id, fails) => [
    { role: 'assistant', tool_calls: [{ id, function: { name, arguments: json(args) } }] },
    { role: 'tool', tool_call_id: id, content: json(found), status: fails ? 'error' : 'success' },
  ],
  'OpenAI Responses': (id, fails) => [
    { type: 'function_call', call_id: id, name, arguments: json(args), status: 'completed' },
    {
      type: 'function_call_output',
      call_id: id,
      output: json(found),
      status: fails ? 'failed' : 'completed',
    },
  ],
  "Anthropic's MCP blocks": (id, is_error) => [
    assistant({ type: 'mcp_tool_use', id, name, input: args }),
    assistant({
      type: 'mcp_tool_result',
      tool_use_id: id,
      is_error,
      content: [{ type: 'text', text: json(found) }],
    }),
  ],
  "Anthropic's server blocks": (id, fails) => [
    assistant({ type: 'server_tool_use', id, name, input: args }),
    assistant({
      type: 'web_fetch_tool_result',
      tool_use_id: id,
      content: fails ? { error_code: 'no' } : found,
    }),
  ],
  'Bedrock Converse': (toolUseId, fails) => [
    assistant({ reasoningContent: {} }, { toolUse: { toolUseId, name, input: args } }),
    user(
      { toolResult: { toolUseId, status: fails ? 'error' : 'success', content: [{ json: found }] } },
      { cachePoint: {} },
    ),
  ],
  Gemini: (_id, fails) => [
    { role: 'model', parts: [{ functionCall: { name, args }, thoughtSignature: 's' }] },
    { role: 'user', parts: [{ functionResponse: { name, response: fails ? { error: 'no' } : found } }] },
  ],
  "Gemini's Python SDK": (id, fails) => [
    {
      role: 'model',
      parts: [
        { text: 'So.', function_call: null },
        { text: null, function_call: { id: null, name, args } },
      ],
    },
    {
      parts: [
        { function_call: null, function_response: { id, name, response: fails ? { error: 'no' } : found } },
      ],
    },
  ],
  'AI SDK 4 model messages': (toolCallId, isError) => [
    assistant({ type: 'tool-call', toolCallId, toolName: name, args }),
    { role: 'tool', content: [{ type: 'tool-result', toolCallId, toolName: name, result: found, isError }] },
  ],
  'LangChain toJSON': (id, fails) => langchain(id, fails ? 'error' : 'success'),
  'LangChain stored messages': (id, fails) =>
    mapChatMessagesToStoredMessages(langchain(id, fails ? 'error' : 'success')),
  'LangChain model_dump': (id, fails) => [
    { type: 'ai', content: '', tool_calls: [{ type: 'tool_call', id, name, args }], invalid_tool_calls: [] },
    { type: 'tool', content: json(found), tool_call_id: id, status: fails ? 'error' : 'success' },
  ],
};

const written = json({ name, arguments: args });
const UNMARKED = {
  'AI SDK 4 UI messages': (toolCallId) => {
    const toolInvocation = { state: 'result', toolCallId, toolName: name, args, result: found };
    const parts = [{ type: 'step-start' }, { type: 'tool-invocation', toolInvocation }];
    return [{ role: 'assistant', content: '', toolInvocations: [toolInvocation], parts }];
  },
  "LLaMA-Factory's ShareGPT": () => [
    { from: 'function_call', value: written },
    { from: 'observation', value: json(found) },
  ],
  "Glaive's ShareGPT": () => [
    { from: 'gpt', value: `<functioncall> {"name": "${name}", "arguments": '${json(args)}'} <|endoftext|>` },
    { from: 'function-response', value: json(found) },
  ],
  "Hermes' ShareGPT": () => [
    {
      from: 'gpt',
      value: `<think><tool_call>${written}</tool_call></think>\n<tool_call>\n{'name': '${name}', 'arguments': {'id': 'o-1'}}\n</tool_call>`,
    },
    { from: 'tool', value: `<tool_response>\n${json({ name, content: found })}\n</tool_response>` },
  ],
  "ToolBench's ShareGPT": () => [
    { from: 'assistant', value: `\nThought: So.\nAction: ${name}\nAction Input: ${json(args)}` },
    { from: 'function', value: json(found) },
  ],
  "Qwen's tags": () => [
    { role: 'assistant', content: `<tool_call>\n${written}\n</tool_call>` },
    { role: 'user', content: `<tool_response>\n${json(found)}\n</tool_response>` },
  ],
};

test.each(Object.entries({ ...MARKING, ...UNMARKED }))(
  '%s: a call made twice is two calls, with their values',
  async (_name, turn) => {
    const messages = [...turn('a', false), ...turn('b', false)];
    const stored = { name, code: 'ok', args: { id: KEYS.pseudonym('o-1') }, result: found };
    for (const records of [[messages], [{ messages }], messages]) {
      const result = await imported(lines(records));
      expect(result).toMatchObject({ traces: 1, badLines: [] });
      expect(toolsIn(result)).toMatchObject([stored, stored]);
    }
  },
);

describe.each(Object.entries(MARKING))('%s', (_name, turn) => {
  test('a marked result is a failure, and a call with no result is unknown', async () => {
    const [unanswered] = turn('c', false);
    expect(await codesOf([...turn('a', true), ...turn('b', false), unanswered])).toEqual([
      'failed',
      'ok',
      'timeout',
    ]);
  });

  test('a result with no call is named, and its trace is incomplete', async () => {
    const result = await imported(`\n${json([{ role: 'user', content: 'Go.' }, turn('a', false)[1]])}`);
    expect(result.badLines).toMatchObject([{ line: 2, cause: 'message 2: a result has no call' }]);
    expect(gapsOf(result.events)).toEqual([{ kind: 'unplaced', count: 1 }]);
  });
});

test('what the AI SDK saves of a run agrees with what its tools did', async () => {
  let runs = 0;
  const turns = [name, name, 'refund'].map((tool, at) => ({
    model: 'm',
    text: '',
    calls: [{ id: `c${at}`, name: tool, args }],
  }));
  const inputSchema = jsonSchema({});
  const answer = streamText({
    model: new MockLanguageModelV3({
      doStream: async () => ({
        stream: simulateReadableStream({ chunks: JSON.parse(json(buildStream('ai-sdk', turns.shift()))) }),
      }),
    }),
    prompt: 'Go.',
    stopWhen: stepCountIs(3),
    tools: {
      lookup: { inputSchema, execute: async () => (++runs === 1 ? Promise.reject(new Error('No.')) : found) },
      refund: { inputSchema, needsApproval: true, execute: async () => ++runs },
    },
  });
  const snapshots = [];
  for await (const message of readUIMessageStream({
    stream: answer.toUIMessageStream({ generateMessageId: () => 'm-1' }),
  }))
    snapshots.push(message);
  expect(runs).toBe(2);
  for (const messages of [(await answer.response).messages, snapshots.slice(-1), snapshots]) {
    const result = await imported(json(messages));
    expect(result.badLines).toEqual([]);
    expect(toolsIn(result)).toMatchObject([
      { code: 'failed' },
      { code: 'ok', args: { id: KEYS.pseudonym('o-1') }, result: found },
      { code: 'denied' },
    ]);
  }
});

test.each(
  [
    [{ type: 'web_search_call', id: 'a', status: 'completed' }, 'ok'],
    [{ type: 'file_search_call', id: 'a', status: 'failed' }, 'failed'],
    [{ type: 'code_interpreter_call', id: 'a', status: 'interpreting' }, 'timeout'],
    [{ type: 'image_generation_call', id: 'a', status: 'completed' }, 'ok'],
    [{ type: 'mcp_call', id: 'a', name, error: 'No.' }, 'failed'],
    [{ type: 'computer_call', call_id: 'a', status: 'completed' }, 'timeout'],
    [
      [
        { type: 'custom_tool_call', call_id: 'a', name },
        { type: 'custom_tool_call_output', call_id: 'a', output: '' },
      ],
      'ok',
    ],
    [
      [
        { type: 'local_shell_call', id: 'x', call_id: 'a' },
        { type: 'local_shell_call_output', id: 'a', output: '' },
      ],
      'ok',
    ],
    [
      [
        { type: 'apply_patch_call', call_id: 'a' },
        { type: 'apply_patch_call_output', call_id: 'a', status: 'failed' },
      ],
      'failed',
    ],
    [
      [
        { type: 'shell_call', call_id: 'a' },
        { type: 'shell_call_output', call_id: 'a', output: [{ outcome: { exit_code: 1 } }] },
      ],
      'failed',
    ],
  ].map(([items, code]) => ({ items: [items].flat(), code })),
)('the Responses item $items.0.type reads as $code', async ({ items, code }) => {
  expect(await codesOf({ input: items })).toEqual([code]);
});

test('a call that waits for approval is sent only once it is approved', async () => {
  const request = { type: 'mcp_approval_request', id: 'r', name, arguments: json(args) };
  const answer = (approve) => ({ type: 'mcp_approval_response', approval_request_id: 'r', approve });
  const made = {
    type: 'mcp_call',
    id: 'c',
    approval_request_id: 'r',
    name,
    arguments: json(args),
    output: '',
  };
  expect(await codesOf([request])).toEqual(['denied']);
  expect(await codesOf([request, answer(false)])).toEqual(['denied']);
  expect(await codesOf([request, answer(true)])).toEqual(['timeout']);
  expect(await codesOf([request, answer(true), made])).toEqual(['ok']);
});

test('a marked error rules a write out, unless it speaks of being cut off', async () => {
  const turn = (content) => [
    assistant({ type: 'tool_use', id: 'a', name: 'refund', input: args }),
    user({ type: 'tool_result', tool_use_id: 'a', is_error: true, content }),
  ];
  const calls = toolsIn(
    await imported(json([...turn('Declined.'), ...turn('The request timed out'), ...turn('socket hang up')])),
  );
  expect(calls.map(mayHaveLanded)).toEqual([false, true, true]);
});

test('results that have no ids find their calls by name, and one observation answers a list of calls', async () => {
  const parts = [{ functionCall: { name: 'refund', args } }, { functionCall: { name, args } }];
  const reply = { parts: [{ functionResponse: { name, response: found } }] };
  expect(await codesOf({ contents: [{ role: 'model', parts }, reply] })).toEqual(['timeout', 'ok']);
  const conversations = [
    { from: 'function_call', value: `[${written}, ${written}]` },
    { from: 'observation', value: json([{ days: 1 }, { days: 2 }]) },
  ];
  expect(toolsIn(await imported(json({ conversations })))).toMatchObject([
    { result: { days: 1 } },
    { result: { days: 2 } },
  ]);
});

test('a reply that lists a named result for each call answers them all', async () => {
  const made = { type: 'tool_call', value: written };
  const reply = (list) => ({ role: 'tool', content: [{ type: 'text', value: json(list) }] });
  const named = { name, content: found };
  expect(await codesOf([assistant(made, made), reply([named, named])])).toEqual(['ok', 'ok']);
  expect(await codesOf([assistant(made, made), reply([found, found])])).toEqual(['ok', 'timeout']);
});

test.each([
  [assistant({ type: 'secret_block' }), 'a block is of an unknown type'],
  [assistant({ text: 'secret', toolRequest: {} }), 'a block is of an unknown type'],
  [assistant({ type: 'tool_use', id: 'secret' }), 'a call names no tool'],
  [assistant({ type: 'tool-refund', state: 'secret' }), 'a tool part has an unknown state'],
  [
    { role: 'assistant', tool_uses: [{ name: 'secret' }] },
    'a message holds calls or results in an unknown field',
  ],
  [
    { role: 'assistant', content: '<function=secret>{}</function>' },
    'a call is written in an unknown markup',
  ],
  [{ from: 'function_call', value: '{"name": "secret' }, 'a call is not valid JSON'],
  [{ type: 'secret_call' }, 'a message is of an unknown kind'],
  [{ role: 'user', content: '', createdAt: '03/04/2025' }, 'a time cannot be read'],
])('%j is reported, and the calls beside it are kept', async (message, cause) => {
  const result = await imported(json([...MARKING.Gemini('a', false), message]));
  expect(result).toMatchObject({
    toolCalls: 1,
    incompleteTraces: 1,
    badLines: [{ line: 1, cause: `message 3: ${cause}` }],
  });
  expect(json(result)).not.toContain('secret');
});

test('text, pictures, reasoning and talk of tags leave a trace whole', async () => {
  const types = ['image_url', 'input_file', 'redacted_thinking', 'source-url', 'data-toolbar', 'document'];
  const talk = { role: 'assistant', content: 'Put each call in <tool_call> tags.', tool_calls: null };
  expect(await codesOf([assistant(...types.map((type) => ({ type }))), talk])).toEqual([]);
  expect(await codesOf([new HumanMessage('Hello.')])).toEqual([]);
});

test('a plain chat keeps the ids under which stores already hold it', async () => {
  const [made, { status: _status, ...reply }] = MARKING['OpenAI Chat Completions']('a', false);
  const { events } = await imported(
    json({ id: 7, messages: [{ content: 'Go.', role: 'user', name: 'n' }, made, reply] }),
  );
  expect(events.map(({ trace_id, span_id, kind }) => [trace_id, Number(span_id), kind])).toEqual(
    ['run', 'model', 'tool'].map((kind, at) => ['7a77655d062944b1555aea956a7a9e08', at + 1, kind]),
  );
});

test('a list of messages in envelopes is read through them', async () => {
  const messages = [
    { type: 'system', subtype: 'init' },
    { type: 'assistant', message: assistant({ type: 'tool_use', id: 'a', name: 'refund', input: args }) },
    { type: 'user', message: user({ type: 'tool_result', tool_use_id: 'a', content: 'done' }) },
    { role: 'assistant', message: { content: [{ type: 'tool_use', id: 'b', name: 'refund', input: args }] } },
    { type: 'result', subtype: 'success' },
  ];
  expect(await imported(json({ messages }))).toMatchObject({ toolCalls: 2, failedCalls: 1, badLineCount: 0 });
});

test.each(['Assistant', ' assistant ', 'assistant.'])('the role %j is the model', async (role) => {
  const { events } = await imported(json([user('Hello'), { role, content: 'Hello' }]));
  expect(events.map(({ kind }) => kind)).toEqual(['run', 'model']);
});
