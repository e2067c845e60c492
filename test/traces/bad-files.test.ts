import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TraceEvent } from '../../src/policy/event.ts';
import { MAX_NESTING } from '../../src/json.ts';
import { MAX_RECORD_BYTES } from '../../src/traces/limits.ts';
import { runsCosting } from '../support/properties.ts';
import { imported, lines, LOOKUP, SOURCES } from './vendors.ts';

const good = (text) => JSON.stringify(SOURCES.GenAI({ ...LOOKUP, text }));
const nested = (levels) =>
  `{"messages":[{"role":"user","content":${'['.repeat(levels)}${']'.repeat(levels)}}]}`;

test.each(
  [
    ['{"resourceSpans": [{"secret', 'not JSON'],
    ['{"secret": 1}', 'not a trace of a known format'],
    ['{"messages": "secret"}', 'messages: missing or not allowed'],
    [
      '{"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "secret"}]}]}]}',
      'a span lacks its traceId or spanId',
    ],
    [nested(100_000), 'nested more deeply than the limit of 500 levels'],
  ].map(([line, cause]) => ({ line, cause })),
)('a line is reported as "$cause", and the rest is kept', async ({ line, cause }) => {
  for (const [content, at] of [
    [[good('a'), '', line, good('b')].join('\r\n'), 3],
    [[line, good('a'), good('b')].join('\n'), 1],
  ]) {
    const { traces, badLines } = await imported(content);
    expect({ traces, badLines }).toEqual({
      traces: 2,
      badLines: [{ file: expect.any(String), line: at, cause }],
    });
  }
});

test('a Windows line end that is split between two reads is one line end', async () => {
  const content = `${good('a').padEnd(256 * 1024 - 1)}\r\nnot JSON`;
  expect((await imported(content)).badLines).toMatchObject([{ line: 2 }]);
});

test.each([
  ['"a": 1 "b": 2', 'traces:3: not JSON.'],
  ['"score": NaN, "rank": nan', 'traces:3: not JSON.'],
])('a document with %s is refused at that line', async (fault, message) => {
  await expect(imported(`{\n  "messages": [],\n  ${fault},\n  "model": "gpt-4o"\n}`)).rejects.toThrow(
    message,
  );
});

test.each([
  ['empty', ''],
  ['CSV', 'id,name\n1,secret\n'.repeat(5000)],
  ['other JSON', '{"secret": true}'],
])('a file that is %s is refused, and the known formats are named', async (_kind, content) => {
  const { message } = await imported(content).catch((error) => error);
  expect(message).toContain(
    "Known: Firebreak JSONL, OTLP, Jaeger JSON, spans from Python's OpenTelemetry SDK, Langfuse exports, LangSmith runs, chat transcripts; as JSON",
  );
  expect(message).not.toContain('secret');
});

const pretty = (text) => JSON.stringify(JSON.parse(good(text)), null, 2);

test.each([
  ['UTF-16', Buffer.from(`\uFEFF${good('a')}\r\n${good('b')}\r\n`, 'utf16le')],
  ['indented documents, as jq prints them', `${pretty('a')}\n${pretty('b')}\n`],
  ['indented documents with no line end between them', pretty('a') + pretty('b')],
])('a file of %s reads like clean lines', async (_kind, content) => {
  const clean = await imported(`${good('a')}\n${good('b')}`);
  expect(clean.traces).toBe(2);
  expect(await imported(content)).toEqual(clean);
});

test('nesting up to the limit is read', async () => {
  expect(await imported(nested(MAX_NESTING - 3))).toMatchObject({ traces: 1, badLineCount: 0 });
});

test('a record is refused once it passes the limit, however much more it unzips to', async () => {
  const member = gzipSync(Buffer.alloc(MAX_RECORD_BYTES / 16, 'a'));
  const eightGigabytes = Array(2048).fill(member);
  expect(await imported(Buffer.concat([gzipSync(`${good('a')}\n`), ...eightGigabytes]))).toMatchObject({
    traces: 1,
    badLines: [{ line: 2, cause: expect.stringContaining('limit of 64 MiB') }],
  });
});

test('a gzip file that is cut short keeps what came before the cut', async () => {
  const whole = gzipSync(Array.from({ length: 2000 }, (_item, index) => good(`trace ${index}`)).join('\n'));
  const { traces, badLines } = await imported(whole.subarray(0, -100));
  expect(traces).toBeGreaterThan(1000);
  expect(badLines).toMatchObject([{ line: traces + 1, cause: 'the gzip data is damaged or cut short' }]);
});

test('whatever value replaces one in a record, the import gives sound events or a named cause', async () => {
  const odd = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom(null, '', -1, 1e308, [], {}, [null], '__proto__'),
  );
  const damaged = fc
    .tuple(fc.constantFrom(...Object.values(SOURCES)), fc.nat(45), odd)
    .map(([recordOf, at, value]) => {
      let seen = 0;
      return JSON.parse(JSON.stringify(recordOf(LOOKUP)), (_key, own) => (seen++ === at ? value : own));
    });
  await fc.assert(
    fc.asyncProperty(fc.array(damaged, { minLength: 200, maxLength: 200 }), async (records) => {
      const { events, badLines } = await imported(`${good('a')}\n${lines(records)}`);
      expect(events.filter((event) => !TraceEvent.safeParse(event).success)).toEqual([]);
      expect(JSON.stringify(badLines)).not.toContain('private');
    }),
    { numRuns: runsCosting(10), endOnFailure: true },
  );
});
