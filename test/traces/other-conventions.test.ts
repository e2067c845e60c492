import { expect, test } from 'vitest';
import { imported, KEYS, lines, otlpRequest, otlpSpan, pairs } from './vendors.ts';

const json = JSON.stringify;
const TRACE = 'ab'.repeat(16);
const REFUND = { kind: 'tool', name: 'refund', args: { order: KEYS.pseudonym('o-1') } };
const CHAT = { 'gen_ai.operation.name': 'chat', 'gen_ai.request.model': 'gpt-4o' };
const TOOL = { 'gen_ai.tool.name': 'refund', 'gen_ai.tool.call.arguments': '{"order":"o-1"}' };

const printed = (id, attributes, fields = {}) => ({
  name: 'step',
  context: { trace_id: TRACE, span_id: id },
  start_time: 1767225600,
  end_time: 1767225601,
  attributes,
  ...fields,
});
const ofKind = async (wanted, records) =>
  (await imported(lines(records))).events.filter(({ kind }) => kind === wanted);

test("Monocle's spans are calls and turns, with the data of their events", async () => {
  const events = [{ name: 'data.input', attributes: { input: ["{'order': 'o-1'}"] } }];
  const tool = { 'span.type': 'agentic.tool.invocation' };
  const spans = [
    printed('a', { ...tool, 'entity.1.name': 'refund' }, { events }),
    printed('b', { ...tool, entity: [{ name: 'refund' }] }, { events }),
    printed('c', { 'span.type': 'inference.modelapi' }, { parent_id: 'd' }),
    printed('d', { 'span.type': 'inference', 'entity.2.name': 'gpt-4o' }),
  ];
  expect(await ofKind('tool', spans)).toMatchObject([REFUND, REFUND]);
  expect(await ofKind('model', spans)).toMatchObject([{ name: 'gpt-4o' }]);
});

test("Phoenix's `span_kind` says what a span is", async () => {
  const spans = [
    printed('a', {}, { span_kind: 'LLM' }),
    printed('b', { 'input.value': '{"order":"o-1"}' }, { span_kind: 'TOOL', name: 'refund' }),
  ];
  expect(await ofKind('model', spans)).toHaveLength(1);
  expect(await ofKind('tool', spans)).toMatchObject([REFUND]);
});

test('attributes are read as an object, as pairs with plain values, and as JSON text', async () => {
  const plain = Object.entries(TOOL).map(([key, value]) => ({ key, value }));
  for (const record of [
    otlpRequest(otlpSpan({}, { attributes: TOOL })),
    otlpRequest(otlpSpan({}, { attributes: plain })),
    printed('a', json(TOOL)),
  ])
    expect(await ofKind('tool', [record])).toMatchObject([REFUND]);
});

test.each([
  ['its name', otlpSpan({}, { name: 'shop.tool_call' })],
  ['a key', otlpSpan({ 'shop.tool_name': 'refund' })],
  ['a kind of its own', otlpSpan({ 'shop.span.kind': 'TOOL' })],
  [
    'why an answer ended',
    otlpSpan({
      ...CHAT,
      'gen_ai.response.finish_reasons': { arrayValue: { values: [{ stringValue: 'tool_calls' }] } },
    }),
  ],
])('a span that shows a call only by %s leaves a trace with no call incomplete', async (_sign, span) => {
  const alone = await imported(lines([otlpRequest(span)]));
  expect(alone).toMatchObject({ toolCalls: 0, incompleteTraces: 1, badLines: [{ line: 1 }] });
  const beside = await imported(lines([otlpRequest(span), printed('e', TOOL)]));
  expect(beside).toMatchObject({ toolCalls: 1, incompleteTraces: 0 });
});

test.each(['tool_call', 'refund'])(
  'a span named %s is a gap, unless it is a part of a known call',
  async (name) => {
    const at = (start, end) =>
      printed('a', {}, { name, parent_id: 'f', start_time: 1767225600 + start, end_time: 1767225600 + end });
    for (const [span, incompleteTraces] of [
      [at(2, 3), 1],
      [at(0.5, 3), 1],
      [at(-1, 2), 0],
      [at(0.2, 0.4), 0],
    ]) {
      const spans = [span, printed('e', TOOL, { parent_id: 'f' })];
      for (const order of [spans, spans.toReversed()])
        expect(await imported(lines(order))).toMatchObject({ toolCalls: 1, incompleteTraces });
    }
  },
);

test('spans that only list tools, and a turn that asks for a read, leave no gap', async () => {
  const said = json([{ role: 'assistant', parts: [{ type: 'tool_call', name: 'lookup' }] }]);
  const spans = [
    ...['tools/list', 'load_tools', 'should_call_tool', 'ToolCallingAgent.run'].map((name, at) =>
      printed(`a${at}`, { 'offered.0.tool.name': 'refund' }, { name }),
    ),
    printed('b', {
      ...CHAT,
      'gen_ai.response.finish_reasons': ['tool_calls'],
      'gen_ai.output.messages': said,
    }),
  ];
  expect(await imported(lines(spans))).toMatchObject({ incompleteTraces: 0, badLineCount: 0 });
});

test('a request to a model is one turn, in whichever order its spans come', async () => {
  const spans = [
    printed('a', { 'gen_ai.request.model': 'gpt-4o' }, { name: 'call_llm' }),
    printed('b', CHAT, { parent_id: 'a' }),
    printed('c', CHAT, { parent_id: 'b' }),
  ];
  for (const records of [[spans], spans, spans.toReversed()])
    expect(await ofKind('model', records)).toMatchObject([{ name: 'gpt-4o' }]);
  const retried = [...spans, printed('d', CHAT, { parent_id: 'b' })];
  for (const records of [[retried], retried, retried.toReversed()])
    expect(await ofKind('model', records)).toHaveLength(2);
});

test('a span inside a turn is another turn if it has another model and other tokens, or no model', async () => {
  const outer = printed('a', { ...CHAT, 'gen_ai.usage.output_tokens': 5 });
  for (const inner of [
    { ...CHAT, 'gen_ai.request.model': 'small', 'gen_ai.usage.output_tokens': 9 },
    { 'gen_ai.operation.name': 'chat' },
  ]) {
    const spans = [outer, printed('b', inner, { parent_id: 'a' })];
    for (const records of [[spans], spans]) expect(await ofKind('model', records)).toHaveLength(2);
  }
});

test('a model that a tool asks has a turn of its own', async () => {
  const spans = [
    printed('a', CHAT),
    printed('b', TOOL, { parent_id: 'a' }),
    printed('c', CHAT, { parent_id: 'b' }),
  ];
  for (const records of [[spans], spans, spans.toReversed()])
    expect(await ofKind('model', records)).toHaveLength(2);
});

test('a span of no known kind is a turn if it names a model and counts tokens', async () => {
  const named = { 'gen_ai.request.model': 'gpt-4o' };
  const counted = { ...named, 'gen_ai.usage.input_tokens': { intValue: 7 } };
  const turnsOf = (attributes) =>
    ofKind('model', [otlpRequest(otlpSpan({}, { attributes: pairs(attributes) }))]);
  expect(await turnsOf(counted)).toMatchObject([{ name: 'gpt-4o', input_tokens: 7 }]);
  expect(await turnsOf(named)).toEqual([]);
  expect(await turnsOf({ ...counted, 'gen_ai.operation.name': 'invoke_agent' })).toEqual([]);
});

test('a Langfuse observation that names no trace is of the trace that lists it', async () => {
  const observation = { id: 'a', type: 'TOOL', name: 'refund', startTime: 1767225600, endTime: 1767225601 };
  const trace = { id: TRACE, observations: [observation] };
  for (const record of [trace, { trace }, { data: [trace] }])
    expect(await ofKind('tool', [record])).toMatchObject([{ trace_id: TRACE, code: 'ok' }]);
});

test('a LangSmith patch with no id is known by its `dotted_order`', async () => {
  const id = '00000000-0000-4000-8000-00000000000a';
  const dotted_order = `20260101T000000000001Z${id}`;
  const post = { id, dotted_order, name: 'refund', run_type: 'tool', start_time: 1767225600 };
  const result = await imported(json({ post: [post], patch: [{ dotted_order, end_time: 1767225601 }] }));
  expect(result).toMatchObject({ toolCalls: 1, failedCalls: 0, badLineCount: 0 });
});

test("BeeAI's spans of one request are one turn, and the write that it asks for is still seen", async () => {
  const llm = { 'openinference.span.kind': 'LLM', 'llm.model_name': 'gpt-4o' };
  const asking = { 'llm.output_messages.0.message.tool_calls.0.tool_call.function.name': 'refund' };
  const spans = [
    printed('a', { ...llm, target: 'backend.openai.chat.start' }),
    printed('b', { ...llm, ...asking }, { name: 'backend.openai.chat.success-1' }),
    printed('c', { ...llm, target: 'backend.openai.chat.finish' }),
    printed('d', llm, { name: 'backend.openai.chat.start-2' }),
  ];
  expect(await ofKind('model', spans)).toHaveLength(2);
  expect(await imported(lines(spans))).toMatchObject({ incompleteTraces: 1 });
});

const inTrace = (digits, id, library, fields = {}) =>
  printed(id, TOOL, {
    context: { trace_id: digits.repeat(16), span_id: id },
    scope: { name: library },
    ...fields,
  });

test('a call that two libraries record under two trace ids is reported once, with both ids', async () => {
  const spans = [inTrace('aa', '1', 'agent'), inTrace('bb', '2', 'tracer', { start_time: 1767225600.1 })];
  for (const order of [spans, spans.toReversed()]) {
    const { badLines } = await imported(lines(order), 2);
    expect(badLines).toHaveLength(1);
    for (const digits of ['aa', 'bb']) expect(badLines[0].cause).toContain(digits.repeat(16));
  }
});

test.each([
  ['one library', [inTrace('bb', '2', 'agent')]],
  ['another time', [inTrace('bb', '2', 'tracer', { start_time: 1767225601.1, end_time: 1767225602 })]],
  [
    'another order',
    [
      inTrace('bb', '2', 'tracer', {
        attributes: { ...TOOL, 'gen_ai.tool.call.arguments': '{"order":"o-2"}' },
      }),
    ],
  ],
  ['libraries that share their traces', [inTrace('bb', '2', 'tracer'), inTrace('bb', '3', 'agent')]],
])('calls in two traces are two calls, with no report, given %s', async (_why, others) => {
  const result = await imported(lines([inTrace('aa', '1', 'agent'), ...others]));
  expect(result).toMatchObject({ toolCalls: 2, badLineCount: 0 });
});

test("Python's span with no times is reported as that", async () => {
  const { badLines } = await imported(lines([printed('a', TOOL, { start_time: undefined })]));
  expect(badLines).toMatchObject([{ cause: "a span's start or end is not a time that can be read" }]);
});

test.each([
  [json([{ object: 'chat.completion.chunk', choices: [{ delta: {} }] }]), 'a piece of a streamed answer'],
  [json({ name: 'step', spanContext: { spanId: 'a' } }), 'export them as OTLP'],
  ['{broken\n{"step":1}\n', ':2: not a trace of a known format. The file holds'],
])('the refusal of %j names its cause', async (text, cause) => {
  await expect(imported(text)).rejects.toThrow(cause);
});

test("Monocle's span is told from a framework's though neither names its library", async () => {
  const own = printed('a', { ...TOOL, 'gen_ai.operation.name': 'execute_tool' });
  const monocle = printed('b', { 'span.type': 'agentic.tool.invocation', 'entity.1.name': 'refund' });
  expect(await imported(lines([own, monocle]))).toMatchObject({ toolCalls: 1, badLineCount: 0 });
  const apart = { ...monocle, context: { trace_id: 'cc'.repeat(16), span_id: 'b' } };
  expect(await imported(lines([own, apart]))).toMatchObject({ toolCalls: 2, badLineCount: 1 });
});
