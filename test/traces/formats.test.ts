import { gzipSync } from 'node:zlib';
import { ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import { describe, expect, test } from 'vitest';
import { TraceEvent } from '../../src/policy/event.ts';
import { imported, KEYS, lines, LOOKUP, otlpRequest, otlpSpan, pairs, SOURCES } from './vendors.ts';

const STORED = {
  name: 'lookup',
  effect: 'read',
  code: 'ok',
  args: { id: KEYS.pseudonym('o-1') },
  result: { days: 25 },
};
const toolsIn = ({ events }) => events.filter(({ kind }) => kind === 'tool');
const eventsOf = async (...records) => (await imported(lines(records))).events;

describe.each(Object.entries(SOURCES))('a call from %s', (_source, recordOf) => {
  const record = { timestamp: 1767225600, ...recordOf(LOOKUP) };
  const other = { timestamp: 1767225601, ...recordOf({ ...LOOKUP, text: 'other' }) };

  test('becomes the same event, which reads back as it was written', async () => {
    const result = await imported(lines([record]));
    expect(result).toMatchObject({ traces: 1, toolCalls: 1, failedCalls: 0, badLineCount: 0 });
    expect(toolsIn(result)).toMatchObject([{ ...STORED, undeclared_result: 1 }]);
    expect(JSON.stringify(result)).not.toContain('private');
    expect(await eventsOf(...result.events.map((event) => TraceEvent.parse(event)))).toEqual(result.events);
  });

  test('reads the same however its file was saved', async () => {
    const clean = await imported(lines([record, other]));
    const [first, second] = [JSON.stringify(record), JSON.stringify(other)];
    const reversed = (value) => Object.fromEntries(Object.entries(value).toReversed());
    for (const content of [
      `\uFEFF${first}\r\n\r\n  \r\n${second}`,
      `\n\n${first}\r${second}\r`,
      `\uFEFF${JSON.stringify([record, other], null, '\t').replaceAll('\n', '\r\n')}`,
      JSON.stringify([record, other]),
      lines([reversed(record), reversed(other)]),
      gzipSync(lines([record, other])),
    ])
      expect(await imported(content)).toEqual(clean);
  });
});

describe('OTLP', () => {
  const tool = { 'gen_ai.tool.name': 'lookup' };

  test.each(['25', 25])('reads {"intValue": %j} as 25', async (intValue) => {
    const result = { kvlistValue: { values: pairs({ days: { intValue } }) } };
    const chat = { 'gen_ai.operation.name': 'chat', 'gen_ai.usage.input_tokens': { intValue } };
    const spans = [
      otlpSpan({ ...tool, 'gen_ai.tool.call.result': result }),
      otlpSpan(chat, { spanId: '01' }),
    ];
    expect(await eventsOf(otlpRequest(...spans))).toMatchObject([
      { result: { days: 25 } },
      { input_tokens: 25 },
    ]);
  });

  test('reads upper-case and base64 ids, enum names, snake_case and `batches` alike', async () => {
    const span = otlpSpan(tool, { status: { code: 2, message: 'deadline exceeded' } });
    const base64 = (hex) => Buffer.from(hex, 'hex').toString('base64');
    const expected = await eventsOf(otlpRequest(span));
    expect(expected).toMatchObject([{ trace_id: span.traceId, code: 'timeout', duration_ms: 40 }]);
    const status = { ...span.status, code: 'STATUS_CODE_ERROR' };
    for (const record of [
      otlpRequest({ ...span, traceId: span.traceId.toUpperCase(), parentSpanId: '', unknownField: 1 }),
      {
        batches: [
          {
            scopeSpans: [
              { spans: [{ ...span, traceId: base64(span.traceId), spanId: base64(span.spanId), status }] },
            ],
          },
        ],
      },
      JSON.parse(
        JSON.stringify(otlpRequest(span)).replaceAll(
          /(?<=[a-z])[A-Z]/g,
          (letter) => `_${letter.toLowerCase()}`,
        ),
      ),
    ])
      expect(await eventsOf(record)).toEqual(expected);
  });

  test("reads a protobuf file from OpenTelemetry's own serializer, gzipped or not", async () => {
    const attributes = {
      ...tool,
      'gen_ai.tool.call.arguments': '{"id":"o-1"}',
      'gen_ai.tool.call.result': '{"days":25}',
    };
    const span = new BasicTracerProvider().getTracer('test').startSpan('span', { attributes });
    span.end();
    const bytes = ProtobufTraceSerializer.serializeRequest([span]);
    for (const content of [bytes, gzipSync(bytes)])
      expect((await imported(content)).events).toMatchObject([
        { ...STORED, trace_id: span.spanContext().traceId },
      ]);
    await expect(imported(bytes.subarray(0, -20))).rejects.toThrow('cut short');
  });

  test('notes that arguments and results were never recorded', async () => {
    expect(await eventsOf(otlpRequest(otlpSpan(tool)))).toMatchObject([{ dropped: ['args', 'result'] }]);
  });
});

test("LangSmith's Python dicts are read, and no piece of a streamed answer is kept", async () => {
  const run = { trace_id: 'a', start_time: '2026-01-01 00:00:00.000001', end_time: '2026-01-01T00:00:01' };
  const events = await eventsOf(
    {
      ...run,
      id: 'b',
      run_type: 'tool',
      name: 'refund',
      inputs: { input: "{'order': \"o'1\", 'cents': 5, 'x': None}" },
      error: 'TimeoutError()\nsk-secret',
    },
    {
      ...run,
      id: 'c',
      run_type: 'llm',
      name: 'chat',
      events: ['sk-', 'secret'].map((token) => ({ name: 'new_token', kwargs: { token } })),
    },
  );
  expect(events[0]).toMatchObject({
    code: 'timeout',
    duration_ms: 1000,
    args: { order: KEYS.pseudonym("o'1"), cents: 5 },
  });
  expect(JSON.stringify(events)).not.toMatch(/sk-|secret/);
});

test("a transcript's write with no reply is unfinished, since it may have taken effect", async () => {
  const { messages } = SOURCES['an OpenAI transcript']({ ...LOOKUP, name: 'refund' });
  expect((await eventsOf(messages.slice(0, -1))).at(-1)).toMatchObject({ code: 'timeout', unfinished: true });
});
