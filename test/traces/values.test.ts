import { execFile, execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { Config } from '../../src/config/config.ts';
import { readTextFile } from '../../src/config/files.ts';
import { readYamlFile } from '../../src/config/yaml-file.ts';
import { readLabelFile } from '../../src/datasets/judges/label-file.ts';
import { EventBuilder } from '../../src/policy/event-builder.ts';
import { gapsOf } from '../../src/policy/gaps.ts';
import { NotJson, parseJson } from '../../src/json.ts';
import { readTime } from '../../src/traces/times.ts';
import { openApp } from '../store/app.ts';
import { folderWith } from '../support/folder.ts';
import { inThisProcess } from '../support/in-process.ts';
import { imported, KEYS, lines, LOOKUP, otlpRequest, otlpSpan, SOURCES } from './vendors.ts';

const NINE = Date.UTC(2025, 2, 4, 9) * 1000;
const BIG = '12345678901234567891';
const fileWith = (content) => {
  const path = join(folderWith(), 'file');
  writeFileSync(path, content);
  return path;
};

test.each([
  ...[1, 1e3, 1e6].map((unit) => (NINE / 1e6) * unit),
  `${NINE}000`,
  '1741078800.0',
  '2025-03-04T09:00:00Z',
  '2025-03-04 09:00:00+00',
  '2025-03-04T09:00Z',
  '2025-03-04 09:00:00 UTC',
  '2025-03-04 09:00:00,000',
  '2025-03-04t14:30:00+05:30',
  '2025-03-04 10:00:00 +0100 CET',
  '2025-03-04T04:00:00-05:00[America/New_York]',
  '20250304T090000Z',
  '2025/3/4 9:00',
  'Tue, 04 Mar 2025 09:00:00 GMT',
  'March 4, 2025, 9:00:00 AM',
  'Tue Mar 04 2025 10:00:00 GMT+0100 (Central European Standard Time)',
])('%j is nine in the morning of 4 March 2025', (time) => expect(readTime(time)).toBe(NINE));

test.each([
  0,
  20250304,
  -1,
  '',
  '03/04/2025 09:00',
  '2025-02-30',
  '2025-03-04 25:00',
  '2025-03-04 09:00 CST',
  null,
])('%j is no time that can be read without a guess', (time) => expect(readTime(time)).toBeUndefined());

test('a fraction of a second is kept to the microsecond', () => {
  expect([readTime(1741078800.123456), readTime('2025-03-04T09:00:00.123456789Z')]).toEqual([
    NINE + 123456,
    NINE + 123456,
  ]);
});

test('JSON keeps every digit of any whole number, wherever it stands', () => {
  fc.assert(
    fc.property(fc.bigInt(), fc.string(), (number, text) => {
      const { a, b, c } = parseJson(
        `{"b": ${JSON.stringify(`${text}: ${number}, NaN`)}, "a":${number},"c": [ ${number}.0]}`,
      );
      expect([String(a), b, String(c[0])]).toEqual([
        String(number),
        `${text}: ${number}, NaN`,
        String(number),
      ]);
    }),
  );
});

test('JSON that a double can hold reads as it does anywhere', () => {
  fc.assert(
    fc.property(fc.json(), (text) => {
      expect(parseJson(text)).toEqual(JSON.parse(text));
    }),
  );
});

test("Python's NaN is a missing value, and nothing else is let through with it", () => {
  expect(parseJson('[NaN, Infinity, -Infinity, "NaN"]')).toEqual([null, 'Infinity', '-Infinity', 'NaN']);
  for (const text of ['[NaN1]', '[nan]', `[0${BIG}]`, `{${BIG}: 1}`, `[${BIG}-1]`])
    expect(parseJson(text), text).toBeInstanceOf(NotJson);
});

test.each(Object.keys(SOURCES))(
  'two 64-bit ids from %s stay two, with the pseudonyms of their digits',
  async (source) => {
    const record = (order) =>
      JSON.stringify(
        SOURCES[source]({ name: 'refund', args: { order: 777 }, result: 1, text: `t${order.slice(-1)}` }),
      ).replace('777', order);
    const orders = [BIG, BIG.replace(/1$/, '2')];
    const writes = (await imported(orders.map(record).join('\n'))).events.filter(
      ({ kind }) => kind === 'tool',
    );
    expect(new Set(writes.map(({ args }) => args.order))).toEqual(
      new Set(orders.map((order) => KEYS.pseudonym(order))),
    );
    expect(new Set(writes.map(({ identity }) => identity)).size).toBe(2);
  },
);

test("a guard's bigint, at any depth, is the act that a file's number is", () => {
  const builder = new EventBuilder(Config.parse({ tools: { pay: {} } }), KEYS);
  const identityOf = (args) => builder.begin({ kind: 'tool', name: 'pay', args }).identity;
  const fromFile = identityOf(parseJson(`{"id": ${BIG}, "to": {"ids": [${BIG}, 7]}}`));
  expect(fromFile).toBeDefined();
  expect(identityOf({ id: BigInt(BIG), to: { ids: [BigInt(BIG), 7n] } })).toBe(fromFile);
});

test('a purge of a 64-bit id takes its trace, and not that of the next id', async () => {
  const app = await openApp();
  const { api, purge } = app;
  const spans = [BIG, BIG.replace(/1$/, '2')].map((id, at) =>
    otlpSpan(
      { 'gen_ai.tool.name': 'lookup', 'gen_ai.tool.call.arguments': `{"customer": ${id}}` },
      { traceId: `${at + 1}`.repeat(32) },
    ),
  );
  await api('POST /v1/traces?agent=bot', otlpRequest(...spans));
  await purge({ subject: BIG });
  expect(await app.traces()).toEqual(new Set(['2'.repeat(32)]));
});

test('a duration that the source does not give is unknown', async () => {
  const failed = { ...SOURCES.Langfuse(LOOKUP).observations[0], level: 'ERROR', endTime: null };
  const backwards = otlpRequest(otlpSpan({}, { endTimeUnixNano: '1767225500000000000' }));
  const { events } = await imported(lines([failed, backwards]));
  expect(events.map(({ duration_ms, unfinished }) => [duration_ms, unfinished])).toEqual([
    [undefined, undefined],
    [undefined, undefined],
  ]);
});

test('a span that cannot be read leaves its trace incomplete, until the mended file is imported', async () => {
  const refund = (startTimeUnixNano) =>
    lines([
      otlpRequest(
        otlpSpan({}),
        otlpSpan({ 'gen_ai.tool.name': 'secret' }, { spanId: '02', startTimeUnixNano }),
      ),
    ]);
  const root = folderWith({
    'bad.jsonl': `\n${refund('secret')}`,
    'mended.jsonl': refund('1767225600000000000'),
  });
  const details = async () => (await inThisProcess(root, ['traces', 'diagnose', '--json'])).json().details;

  const result = await inThisProcess(root, ['traces', 'import', 'bad.jsonl', '--json']);
  expect([result.code, result.json()]).toMatchObject([2, { incompleteTraces: 1, badLines: [{ line: 2 }] }]);
  expect(result.stderr + result.stdout).not.toContain('secret');
  expect(await details()).toMatchObject([{ gaps: [{ kind: 'unplaced', count: 1 }], time: { totalMs: 40 } }]);
  await inThisProcess(root, ['traces', 'import', 'mended.jsonl']);
  expect(await details()).toMatchObject([{ gaps: [] }]);
});

test.each([
  ['Langfuse', { ...SOURCES.Langfuse(LOOKUP).observations[0], startTime: '03/04/2025' }],
  [
    'LangSmith',
    { id: 'a', trace_id: 'b', name: 'refund', run_type: 'tool', start_time: 'noon', end_time: 'later' },
  ],
])('a row of %s whose time cannot be read marks its trace', async (_source, row) => {
  expect(gapsOf((await imported(lines([row]))).events)).toEqual([{ kind: 'unplaced', count: 1 }]);
});

// "да" and "он" in Windows-1251, which a lenient decoder reads as the same two stand-ins.
const cp1251 = (text) =>
  Buffer.from(text.replace('да', '\u00e4\u00e0').replace('он', '\u00ee\u00ed'), 'latin1');

test('bytes of another encoding are refused by their line, in labels, YAML and traces', async () => {
  expect(() => readLabelFile(fileWith(cp1251('id,human,judge\n1,да,он\n')))).toThrow(
    'file:2: this is not UTF-8 text',
  );
  expect(() => readYamlFile(fileWith(cp1251('a: 1\n\nb: да')), z.unknown())).toThrow(
    'file:3: this is not UTF-8 text',
  );
  const records = ['a', 'да', 'b'].map((text) => SOURCES.GenAI({ ...LOOKUP, text }));
  expect(await imported(cp1251(lines([records[0], { note: 'да' }, records[2]])))).toMatchObject({
    traces: 2,
    badLines: [{ line: 2, cause: 'not valid UTF-8 text' }],
  });
  await expect(imported(cp1251('{\n"resourceSpans": [],\n"note": "да"\n}'))).rejects.toThrow(
    'traces:3: not valid UTF-8',
  );
});

test('labels that are one JSON list are refused as that', () => {
  expect(() => readLabelFile(fileWith('[{"id":1,"human":"a","judge":"a"}]'))).toThrow('one JSON list');
});

test('a pipe that never ends is refused at the limit of a file', () => {
  const pipe = join(folderWith(), 'labels.csv');
  execFileSync('mkfifo', [pipe]);
  const writer = execFile('sh', ['-c', 'exec yes 1,a,a > "$0"', pipe], () => {});
  onTestFinished(() => void writer.kill());
  expect(() => readTextFile(pipe, 1)).toThrow('larger than the limit of 1 MiB');
});

test('a YAML alias inside its own anchor is refused by its line, and a long id keeps its digits', () => {
  const read = (text) => readYamlFile(fileWith(text), z.unknown());
  expect(() => read('a: 1\nb: &x\n  fields: { c: *x }')).toThrow(
    'file:3: this alias is inside its own anchor',
  );
  expect(() => read('b: &x\n  <<: *x')).toThrow('file:2: this alias is inside its own anchor');
  expect(read(`a: &x [${BIG}, 7]\nb: *x`).b).toEqual([BIG, 7]);
});
