import { expect, test } from 'vitest';
import { imported, KEYS, lines, otlpRequest, otlpSpan } from './vendors.ts';

const json = JSON.stringify;
const TRACE = 'ab'.repeat(16);
const ATTRIBUTES = { 'gen_ai.tool.name': 'refund', 'gen_ai.tool.call.arguments': '{"order":"o-1"}' };
const REFUND = { kind: 'tool', name: 'refund', args: { order: KEYS.pseudonym('o-1') } };
const TIMED_OUT = {
  ...REFUND,
  trace_id: TRACE,
  parent_id: '000000000000000a',
  code: 'timeout',
  duration_ms: 40,
};
const toolsIn = async (content) => (await imported(content)).events.filter(({ kind }) => kind === 'tool');
const tags = (values) => Object.entries(values).map(([key, value]) => ({ key, type: typeof value, value }));

test("Jaeger's download, one of its traces and one of its spans read alike", async () => {
  const span = {
    traceID: TRACE,
    spanID: 'b',
    operationName: 'private',
    references: [
      { refType: 'FOLLOWS_FROM', traceID: 'cd'.repeat(16), spanID: 'f' },
      { refType: 'CHILD_OF', traceID: TRACE, spanID: 'a' },
    ],
    startTime: 1767225600000000,
    duration: 40_000,
    tags: tags({ ...ATTRIBUTES, error: true }),
    logs: [{ fields: tags({ event: 'exception', 'exception.type': 'TimeoutError' }) }],
    processID: 'p1',
  };
  const trace = { traceID: TRACE, spans: [span], processes: { p1: { serviceName: 'bot' } } };
  for (const record of [{ data: [trace], errors: null }, trace, span])
    expect(await toolsIn(json(record, null, 4))).toMatchObject([{ ...TIMED_OUT, started_at: 1767225600000 }]);
});

test("spans read as Python's console exporter prints them, one after another", async () => {
  const printed = (id) => ({
    name: 'private',
    context: { trace_id: `0x${TRACE}`, span_id: `0x000000000000000${id}`, trace_state: '[]' },
    kind: 'SpanKind.INTERNAL',
    parent_id: '0x000000000000000a',
    start_time: `2026-01-01T00:00:0${id}.000000Z`,
    end_time: `2026-01-01T00:00:0${id}.040000Z`,
    status: { status_code: 'ERROR', description: 'TimeoutError: private' },
    attributes: { ...ATTRIBUTES, score: 'NaN' },
    events: [],
    resource: { attributes: { 'service.name': 'bot' }, schema_url: '' },
  });
  const output = [1, 2].map((id) => `${json(printed(id), null, 4).replace('"NaN"', 'NaN')}\n`).join('');
  expect(await toolsIn(output)).toMatchObject([TIMED_OUT, TIMED_OUT]);
});

const observation = (fields) => ({
  id: 'b',
  traceId: TRACE,
  parentObservationId: 'a',
  type: 'SPAN',
  name: 'refund',
  startTime: '2026-01-01 00:00:00.000000',
  endTime: '2026-01-01 00:00:00.040000',
  ...fields,
});
const message = { content: 'done', name: 'refund', tool_call_id: 'c', status: 'success' };
const serialized = (kwargs) => ({
  lc: 1,
  type: 'constructor',
  id: ['langchain_core', 'messages', 'ToolMessage'],
  kwargs,
});
const IN_NODE = { metadata: { langgraph_node: 'tools' }, input: { order: 'o-1' } };

test.each([
  ["Python's tool message", { input: "{'order': 'o-1'}", output: { ...message, type: 'tool' } }, 'ok'],
  ["JavaScript's tool message", { ...IN_NODE, output: json(serialized(message)) }, 'ok'],
  [
    'a printed tool message',
    { ...IN_NODE, output: "content='no' name='refund' tool_call_id='c' status='error'" },
    'failed',
  ],
  [
    'a message that says error',
    { ...IN_NODE, output: serialized({ ...message, status: 'error' }) },
    'failed',
  ],
  ['a message whose text fails', { ...IN_NODE, output: { ...message, content: 'Error: no' } }, 'failed'],
  ['a type that is new', { ...IN_NODE, type: 'ACTION', output: message }, 'ok'],
  ['a tool that threw', { ...IN_NODE, level: 'ERROR', statusMessage: 'ReadTimeout' }, 'timeout'],
  [
    'a tool that a node called itself',
    { ...IN_NODE, metadata: { langgraph_node: 'pay' }, output: 'done' },
    'ok',
  ],
  ['@observe', { input: { args: [], kwargs: { order: 'o-1' } }, output: 'done' }, 'ok'],
  [
    '@observe as a tool',
    { type: 'TOOL', input: json({ args: [{ order: 'o-1' }], kwargs: {} }), output: 'done' },
    'ok',
  ],
  [
    "version 4's flattened metadata",
    {
      name: 'x',
      metadata: {
        'attributes.gen_ai.tool.name': 'refund',
        'attributes.gen_ai.tool.call.arguments': '{"order":"o-1"}',
      },
    },
    'ok',
  ],
  [
    'flattened arguments',
    {
      name: 'x',
      metadata: {
        'attributes.gen_ai.tool.name': 'refund',
        'attributes.gen_ai.tool.call.arguments.order': 'o-1',
      },
    },
    'ok',
  ],
])('a Langfuse span with %s is a tool call', async (_form, fields, code) => {
  expect(await toolsIn(lines([observation(fields)]))).toMatchObject([{ ...REFUND, code }]);
});

test.each([
  ['the node', { name: 'tools', metadata: { langgraph_node: 'tools' }, output: { messages: [message] } }],
  ['a node named as a tool', { metadata: { langgraph_node: 'refund' }, input: { order: 'o-1' } }],
  ['a middleware', { ...IN_NODE, name: 'retry', output: message }],
  ['a router that threw', { ...IN_NODE, name: 'route', input: { messages: [] }, level: 'ERROR' }],
  ["LangGraph's own step", { ...IN_NODE, name: 'ChannelWrite<...>', endTime: null }],
  ['a function that is no declared tool', { name: 'format', input: { args: [], kwargs: {} } }],
])('%s is no tool call', async (_form, fields) => {
  expect(await imported(lines([observation(fields)]))).toMatchObject({ toolCalls: 0, badLineCount: 0 });
});

test('a positional argument is given no name, so its write has no identity', async () => {
  const [write] = await toolsIn(
    lines([observation({ input: { args: ['customer-1'], kwargs: { cents: 5 } } })]),
  );
  expect([write.args, write.identity]).toEqual([{ cents: 5 }, undefined]);
});

test("the span with which Google's ADK sums up parallel calls is none itself", async () => {
  const merged = otlpSpan({ 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': '(merged tools)' });
  expect(await toolsIn(lines([otlpRequest(merged)]))).toEqual([]);
});

const asking = (name) => ({
  role: 'assistant',
  tool_calls: [{ id: 'c', function: { name, arguments: '{}' } }],
});
const modelSpan = (attributes) => otlpRequest(otlpSpan({ 'gen_ai.operation.name': 'chat', ...attributes }));

test.each([
  [
    'GenAI',
    (name) =>
      modelSpan({
        'gen_ai.output.messages': json([{ role: 'assistant', parts: [{ type: 'tool_call', name }] }]),
      }),
  ],
  ['OpenInference', (name) => modelSpan({ 'output.value': json({ choices: [{ message: asking(name) }] }) })],
  [
    'OpenLLMetry',
    (name) =>
      modelSpan({
        'gen_ai.completion.0.tool_calls.0.name': 'lookup',
        'gen_ai.completion.0.tool_calls.1.name': name,
      }),
  ],
  ['Langfuse', (name) => observation({ type: 'GENERATION', output: asking(name) })],
  [
    'LangSmith',
    (name) => ({
      id: 'b',
      trace_id: TRACE,
      name: 'chat',
      run_type: 'llm',
      start_time: 1767225600,
      end_time: 1767225601,
      outputs: { choices: [{ message: asking(name) }] },
    }),
  ],
])(
  'in %s, a write that a model asked for and no span tells of leaves the trace incomplete',
  async (_source, recordOf) => {
    const alone = await imported(lines([recordOf('refund')]));
    expect(alone).toMatchObject({ traces: 1, toolCalls: 0, incompleteTraces: 1, badLines: [{ line: 1 }] });
    const tool = otlpRequest(otlpSpan(ATTRIBUTES, { spanId: 'e' }));
    for (const records of [[recordOf('lookup')], [recordOf('refund'), tool], [tool, recordOf('refund')]])
      expect(await imported(lines(records))).toMatchObject({ incompleteTraces: 0, badLineCount: 0 });
  },
);

test('a span whose input and output were moved into a log record is still a call', async () => {
  const side = (content) => ({ messages: [{ content }] });
  const body = { input: side("{'order': 'o-1'}"), output: side(json(message)) };
  const span = {
    trace_id: TRACE,
    span_id: 'b',
    start_time: 1767225600,
    end_time: 1767225601,
    attributes: {},
  };
  expect(await toolsIn(json({ ...span, span_events: [{ body }] }))).toMatchObject([
    { ...REFUND, code: 'ok' },
  ]);
});
