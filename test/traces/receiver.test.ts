import { gzipSync } from 'node:zlib';
import { ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import fc from 'fast-check';
import protobufjs from 'protobufjs';
import { expect, test } from 'vitest';
import { InputError } from '../../src/errors.ts';
import { describeGap, gapsOf } from '../../src/policy/gaps.ts';
import { readRequest } from '../../src/traces/formats/otlp.ts';
import { Body } from '../../src/traces/otlp/body.ts';
import { json } from '../../src/traces/otlp/json.ts';
import { protobuf } from '../../src/traces/otlp/protobuf.ts';
import { receive } from '../../src/traces/otlp/receive.ts';
import { MAX_SPAN_BYTES, SLICE_BYTES, slicesOf } from '../../src/traces/otlp/slices.ts';
import { openApp } from '../store/app.ts';
import { newBuilder, otlpRequest, otlpSpan, pairs } from './vendors.ts';

const PROTOBUF = 'application/x-protobuf';
const Status = protobufjs
  .parse('syntax = "proto3"; message Status { int32 code = 1; string message = 2; }')
  .root.lookupType('Status');

/** Text with every character that could mislead a cut. */
const filler = (bytes) => '\\",]}[{é'.repeat(bytes / 12);
const spansOf = (sizes) =>
  sizes.map((size, at) =>
    otlpSpan({ 'gen_ai.tool.name': `tool ${at}`, text: filler(size) }, { spanId: `${at + 1}` }),
  );
const SIZES = [10, 2 * SLICE_BYTES, 2 * SLICE_BYTES, ...Array(100).fill(10_000), 2 * SLICE_BYTES, 10];

async function sliced(body, encoding) {
  const slices = [];
  for await (const slice of slicesOf(await Body.ofGzip(gzipSync(body), Infinity), encoding))
    slices.push(slice);
  return {
    slices,
    found: slices.flatMap((slice) => (slice instanceof InputError ? [slice] : readRequest(slice))),
  };
}

test('any part of a gzipped body reads as that part of its bytes, in any order', async () => {
  const bytes = Buffer.from(Array.from({ length: 200_000 }, (_, at) => at).join());
  const body = await Body.ofGzip(gzipSync(bytes), bytes.length);
  const ranges = fc.tuple(fc.nat(bytes.length), fc.nat(3 * SLICE_BYTES), fc.nat(100));
  fc.assert(
    fc.property(ranges, ([start, length, skip]) => {
      const end = Math.min(start + length, bytes.length);
      return body
        .part(start, end)
        .read(skip)
        .equals(bytes.subarray(start + skip, end));
    }),
    { seed: 1 },
  );
  expect(await Body.ofGzip(gzipSync(bytes), bytes.length - 1)).toBeUndefined();
  await expect(Body.ofGzip(gzipSync(bytes).subarray(0, -9), Infinity)).rejects.toThrow('not the gzip data');
});

test('a large JSON request gives in slices what it gives whole, wherever its resource stands', async () => {
  const resource = (name) => ({ attributes: pairs({ 'service.name': name }) });
  const scopes = [{ spans: spansOf(SIZES), scope: { name: 'a' } }, { spans: spansOf([10]) }];
  const request = {
    resourceSpans: [
      { resource: resource('small'), scopeSpans: scopes.slice(1) },
      { scopeSpans: scopes, resource: resource('large') },
    ],
  };
  const blank = '\n'.repeat(2.5 * SLICE_BYTES);
  for (const body of [JSON.stringify(request), `\uFEFF${blank}${JSON.stringify(request, null, 2)}${blank}`]) {
    const { slices, found } = await sliced(body, json);
    expect(found).toEqual(readRequest(request));
    expect(Math.max(...slices.map((slice) => JSON.stringify(slice).length))).toBeLessThan(2.1 * SLICE_BYTES);
  }
});

test("so does one from OpenTelemetry's protobuf serializer", async () => {
  const tracer = new BasicTracerProvider().getTracer('library');
  const spans = SIZES.map((size, at) => {
    const span = tracer.startSpan('span', {
      attributes: { 'gen_ai.tool.name': `tool ${at}`, text: filler(size) },
    });
    span.end();
    return span;
  });
  const body = Buffer.from(ProtobufTraceSerializer.serializeRequest(spans));
  const { slices, found } = await sliced(body, protobuf);
  expect([found.length, slices.length > 5]).toEqual([SIZES.length, true]);
  expect(found).toEqual(readRequest(protobuf.parse(body)));
  await expect(sliced(body.subarray(0, -20), protobuf)).rejects.toThrow('cut short');
});

test('a span over the limit is rejected alone, and deep nesting before any parsing', async () => {
  const { found } = await sliced(
    JSON.stringify(otlpRequest(...spansOf([10, MAX_SPAN_BYTES * 1.1, 10]))),
    json,
  );
  expect(found.map((span) => span.call?.name ?? span.message)).toEqual([
    'tool 0',
    expect.stringContaining('8 MiB'),
    'tool 2',
  ]);
  await expect(sliced(`{"resourceSpans":${'['.repeat(1e6)}}`, json)).rejects.toThrow('limit of 500 levels');
});

test.each(['application/json', PROTOBUF])(
  'each error to a request in %s is a Status in that encoding',
  async (type) => {
    const { app, tokenFor, store } = await openApp();
    const token = await tokenFor('agent', 'bot');
    async function post(body, headers = {}, query = '') {
      const response = await app.request(`/v1/traces${query}`, {
        method: 'POST',
        body,
        headers: { 'content-type': type, authorization: `Bearer ${token}`, ...headers },
      });
      expect(response.headers.get('content-type')).toBe(type);
      const { code, message } =
        type === PROTOBUF
          ? Status.decode(new Uint8Array(await response.arrayBuffer()))
          : await response.json();
      expect(message).toMatch(/^(?!.*secret)[A-Z].+\.$/);
      return [
        response.status,
        code,
        ...['www-authenticate', 'retry-after'].flatMap((name) => response.headers.get(name) ?? []),
      ];
    }
    const zipped = { 'content-encoding': 'gzip' };
    const megabyte = gzipSync(Buffer.alloc(2 ** 20));
    expect(await post('\n\u007fsecret')).toEqual([400, 3]);
    expect(await post('{}', { authorization: 'Bearer secret' })).toEqual([401, 16, 'Bearer']);
    expect(await post('{}', {}, '?agent=other')).toEqual([403, 7]);
    expect(await post('{}', { 'content-length': String(17 * 2 ** 20) })).toEqual([413, 8]);
    expect(await post(Buffer.concat(Array(65).fill(megabyte)), zipped)).toEqual([413, 8]);
    expect(await post('{}', { 'content-encoding': 'zstd' })).toEqual([415, 3]);

    await store.schema.alterTable('events').renameTo('moved').execute();
    const span = new BasicTracerProvider().getTracer('library').startSpan('span');
    span.end();
    const sound =
      type === PROTOBUF
        ? ProtobufTraceSerializer.serializeRequest([span])
        : JSON.stringify(otlpRequest(otlpSpan({})));
    expect(await post(sound)).toEqual([503, 14, '2']);
  },
);

async function received(...spans) {
  const events = [];
  const body = await Body.ofGzip(gzipSync(JSON.stringify(otlpRequest(...spans))), Infinity);
  await receive(body, json, newBuilder(), async (batch) => void events.push(...batch));
  return events;
}

test.each([0, SLICE_BYTES])(
  "a framework's and its client's spans of one request are one turn, with %i bytes of text in each",
  async (size) => {
    const chat = { 'gen_ai.operation.name': 'chat', 'gen_ai.request.model': 'gpt-4o', text: filler(size) };
    const spans = [otlpSpan(chat, { spanId: '1' }), otlpSpan(chat, { spanId: '2', parentSpanId: '1' })];
    for (const sent of [spans, spans.toReversed()])
      expect((await received(...sent)).filter(({ kind }) => kind === 'model')).toHaveLength(1);
  },
);

test('the gap of a span that only looks like a call blames no model', async () => {
  expect(gapsOf(await received(otlpSpan({}, { name: 'tool_call' }))).map(describeGap)).toEqual([
    "a span asks for a tool or looks like a call, and no tool's span tells of that call",
  ]);
});
