import { expect, test } from 'vitest';
import { imported, lines } from './vendors.ts';

const question = { role: 'user', content: 'Refund o-1.' };
const asking = {
  role: 'assistant',
  tool_calls: [{ id: 'a', function: { name: 'refund', arguments: '{"order":"o-1"}' } }],
};
const reply = { role: 'tool', tool_call_id: 'a', content: 'Done.' };
const read = (...records) => imported(lines(records));

test.each([
  ['a message', { input: [question], output: asking }],
  ['a list of choices', { input: [question], output: [{ index: 0, message: asking }] }],
  ['a whole response', { messages: [question], completion: { choices: [{ message: asking }] } }],
  ['the whole chat again', { input: [question, asking], outputs: { messages: [question, asking, reply] } }],
  ['the last message again', { messages: [question, asking], output: asking }],
])("a record's answer is read once as %s", async (_form, record) => {
  expect(await read(record)).toMatchObject({ traces: 1, toolCalls: 1, badLineCount: 0 });
});

test('an output of an unknown form that speaks of a call leaves the trace incomplete', async () => {
  const record = { input: [question], output: { steps: [{ toolCall: 'refund' }] } };
  expect(await read(record)).toMatchObject({ incompleteTraces: 1 });
  expect(await read({ ...record, output: 'Done.' })).toMatchObject({ incompleteTraces: 0 });
});

test('a record that keeps its calls outside its messages is incomplete', async () => {
  const steps = [{ toolsCalled: [{ name: 'refund' }] }];
  expect(await read({ input: [question], steps })).toMatchObject({ incompleteTraces: 1 });
  expect(await read({ messages: [question], chosen: asking })).toMatchObject({ incompleteTraces: 1 });
  const offered = { tools: [{ example: asking }], function_call: { name: 'refund' }, tool_calls: [] };
  for (const record of [
    { messages: [question], ...offered },
    { messages: [asking, reply], steps },
  ])
    expect(await read(record)).toMatchObject({ incompleteTraces: 0 });
});

test.each([
  [{ metadata: { is_error: true } }, 1],
  [{ error: 'ValueError' }, 1],
  [{ error: true }, 1],
  [{ success: false }, 1],
  [{ error: null, success: true, metadata: { is_error: false } }, 0],
  [{ error: {} }, 0],
])('a result with %j is %i failed calls', async (mark, failedCalls) => {
  expect(await read([asking, { ...reply, ...mark }])).toMatchObject({ toolCalls: 1, failedCalls });
});

test('a search for tools that OpenAI runs is answered, though it has no call id', async () => {
  const output = [
    { type: 'tool_search_call', id: 's', call_id: null, arguments: {} },
    { type: 'tool_search_output', id: 'o', call_id: null, tools: [] },
  ];
  expect(await read({ output })).toMatchObject({ toolCalls: 1, failedCalls: 0, badLineCount: 0 });
});

test('the items of the Agents SDK for JavaScript are paired by `callId`', async () => {
  const items = [
    { type: 'function_call', id: 'i', callId: 'a', name: 'refund', arguments: '{}' },
    {
      type: 'function_call_result',
      callId: 'a',
      status: 'completed',
      output: { type: 'text', text: 'Done.' },
    },
  ];
  expect(await read(items)).toMatchObject({ toolCalls: 1, failedCalls: 0, badLineCount: 0 });
});

test('a Codex event of a call leaves the trace incomplete, unless an item holds the call', async () => {
  const meta = { type: 'session_meta', payload: { id: 's' } };
  const event = { type: 'event_msg', payload: { type: 'dynamic_tool_call_request', call_id: 'a' } };
  const item = { type: 'response_item', payload: { type: 'function_call', call_id: 'a', name: 'refund' } };
  expect(await read(meta, event)).toMatchObject({ incompleteTraces: 1, badLines: [{ line: 2 }] });
  expect(await read(meta, event, item)).toMatchObject({ toolCalls: 1, incompleteTraces: 0 });
});

test('a chat with an answer beside its messages has the trace id that 0.1.0 gave it', async () => {
  const { events } = await read({ messages: [question], output: asking });
  expect(events[0].trace_id).toBe('2aff0d8f8f85012922f5441798442f32');
});

const chat = [question, asking, reply, { role: 'assistant', content: 'Refunded.' }];

test.each([
  ['bare', chat],
  ['with a model and a work id', { model: 'gpt-4o', work_id: 'w', messages: chat }],
])(
  'saved chats that are the same, %s, are each a run, however often the file is read',
  async (_form, record) => {
    const thrice = await imported(lines([record, record, record]), 2);
    expect(thrice).toMatchObject({ traces: 3, toolCalls: 3, badLineCount: 0 });
    const [first] = (await read(record)).events;
    expect(thrice.events.map(({ trace_id }) => trace_id)).toContain(first.trace_id);
  },
);

test.each([
  ['an id', { id: 'run-1', messages: chat }],
  ['a time', { timestamp: 1767225600, messages: chat }],
  ["a message's time", [{ ...question, timestamp: 1767225600 }, asking, reply]],
  [
    "a provider's id",
    [question, { ...asking, tool_calls: [{ ...asking.tool_calls[0], id: 'call_0123456789abcdef' }] }],
  ],
  ['the form of a request', { model: 'gpt-4o', messages: [question, asking, reply] }],
  ['the form of an exchange', { request: { messages: [question] }, response: asking }],
])('records that are the same and have %s are one run', async (_mark, record) => {
  expect(await read(record, record)).toMatchObject({ traces: 1, toolCalls: 1 });
});
