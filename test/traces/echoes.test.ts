import fc from 'fast-check';
import { expect, test } from 'vitest';
import { gapsOf } from '../../src/policy/gaps.ts';
import { readEvents } from '../../src/store/traces.ts';
import { openApp } from '../store/app.ts';
import { runsCosting } from '../support/properties.ts';
import { imported, lines, otlpSpan } from './vendors.ts';

const TOOL = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': 'refund' };
const ORDER = { 'gen_ai.tool.call.arguments': '{"order":"o-1"}' };
const MCP = { 'mcp.method.name': 'tools/call' };
const TIMED_OUT = { status: { code: 2, message: 'deadline exceeded' } };
const nanos = (ms) => `${1_767_225_600_000 + ms}000000`;

/** One span, as the resource that its library would export. */
const span = (id, parent, library, [start, end], attributes = {}, fields = {}) => ({
  scopeSpans: [
    {
      scope: { name: library },
      spans: [
        otlpSpan(attributes, {
          spanId: id,
          parentSpanId: parent,
          startTimeUnixNano: nanos(start),
          endTimeUnixNano: nanos(end),
          ...fields,
        }),
      ],
    },
  ],
});
const framework = (id, times, more = {}, fields = {}) =>
  span(id, 'a0', 'framework', times, { ...TOOL, ...ORDER, ...more }, fields);
const client = (id, parent, times, fields = {}) =>
  span(id, parent, 'mcp', times, { ...TOOL, ...MCP }, { kind: 3, ...fields });
const server = (id, parent, times) => span(id, parent, 'mcp', times, { ...TOOL, ...MCP }, { kind: 2 });
const beeai = (id, event, at) =>
  span(id, 'a0', 'beeai', [at, 90], {
    'openinference.span.kind': 'TOOL',
    target: `tool.shop.refund.${event}`,
    ...(event !== 'finish' && { 'tool.parameters': '{"order":"o-1"}' }),
  });
const ROOT = span('a0', undefined, 'framework', [0, 100]);

const STORIES = {
  'a framework, an MCP client and its server, with HTTP between': {
    spans: [
      framework('b1', [10, 50]),
      client('c1', 'b1', [11, 49]),
      span('d1', 'c1', 'http', [12, 48]),
      server('e1', 'd1', [13, 47]),
    ],
    calls: ['ok'],
  },
  'a server whose clock is ahead': {
    spans: [framework('b1', [10, 20]), span('d1', 'b1', 'http', [12, 18]), server('e1', 'd1', [70, 75])],
    calls: ['ok'],
  },
  'two libraries side by side': {
    spans: [framework('b1', [10, 50]), span('c1', 'a0', 'other', [11, 51], { ...TOOL, ...ORDER })],
    calls: ['ok'],
  },
  'two parallel calls, each seen by two libraries': {
    spans: [
      framework('b1', [10, 50]),
      framework('b2', [11, 52]),
      span('c1', 'a0', 'other', [10, 49], TOOL),
      span('c2', 'a0', 'other', [12, 51], TOOL),
    ],
    calls: ['ok', 'ok'],
  },
  'a retry that the framework makes under the same call id': {
    spans: [
      framework('b1', [10, 20], { 'gen_ai.tool.call.id': 'x' }, TIMED_OUT),
      framework('b2', [20, 30], { 'gen_ai.tool.call.id': 'x' }),
    ],
    calls: ['timeout', 'ok'],
  },
  'a retry below the framework, after a timeout that the server outlasted': {
    spans: [
      framework('b1', [10, 60]),
      client('c1', 'b1', [11, 20], TIMED_OUT),
      server('e1', 'c1', [12, 55]),
      client('c2', 'b1', [21, 40]),
      server('e2', 'c2', [22, 39]),
    ],
    calls: ['ok', 'ok'],
  },
  'a retry inside the span of the call that failed': {
    spans: [
      framework('b1', [10, 50], { 'gen_ai.tool.call.id': 'x' }, TIMED_OUT),
      span('b2', 'b1', 'framework', [30, 40], { ...TOOL, ...ORDER, 'gen_ai.tool.call.id': 'y' }),
    ],
    calls: ['timeout', 'ok'],
  },
  'a failure that only the outer span saw': {
    spans: [
      framework('b1', [10, 50], { 'gen_ai.tool.call.result': 'Error: declined' }),
      client('c1', 'b1', [11, 49]),
    ],
    calls: ['failed'],
  },
  'start, success and finish': {
    spans: [beeai('b1', 'start', 10), beeai('b2', 'success', 20), beeai('b3', 'finish', 20)],
    calls: ['ok'],
  },
  'start, error, retry, start, success and finish': {
    spans: ['start', 'error', 'retry', 'start', 'success', 'finish'].map((event, at) =>
      beeai(`b${at}`, event, 10 + at),
    ),
    calls: ['failed', 'ok'],
  },
  'a start and nothing more': { spans: [beeai('b1', 'start', 10)], calls: ['timeout'] },
};

test.each(Object.entries(STORIES))('import counts the calls of %s', async (_story, { spans, calls }) => {
  expect(await imported(lines([ROOT, ...spans].map((one) => ({ resourceSpans: [one] }))))).toMatchObject({
    toolCalls: calls.length,
    failedCalls: calls.filter((code) => code !== 'ok').length,
  });
});

test('a call inside a call to the same tool, with other arguments, is another call', async () => {
  const inner = span('c1', 'b1', 'other', [11, 49], {
    ...TOOL,
    'gen_ai.tool.call.arguments': '{"order":"o-2"}',
  });
  expect((await imported(lines([{ resourceSpans: [framework('b1', [10, 50]), inner] }]))).toolCalls).toBe(2);
});

const POLICY = {
  tools: { refund: { identity: ['order'], failsWhen: '^Error', args: { order: 'pseudonym' } } },
};

async function receiver() {
  const app = await openApp(POLICY);
  let traces = 0;
  /** Sends each span in a request of its own, as a new trace. */
  async function send(spans) {
    const id = (++traces).toString(16).padStart(32, '0');
    for (const one of spans) {
      const request = JSON.parse(JSON.stringify({ resourceSpans: [one] }).replace('ab'.repeat(16), id));
      expect(await app.api('POST /v1/traces?agent=bot', request)).toEqual({ status: 200 });
    }
    return readEvents(app.store, { ids: [id] });
  }
  async function repeatsCounted() {
    const text = await (await app.app.request('/metrics')).text();
    const counts = [...text.matchAll(/repeated_writes_total\{.*source="live".*\} (\d+)/g)];
    return counts.reduce((sum, [, count]) => sum + Number(count), 0);
  }
  return { ...app, send, repeatsCounted };
}

test('the receiver stores the same calls, and counts the same repeats, in whichever order the spans come', async () => {
  const { send, repeatsCounted } = await receiver();
  for (const [story, { spans, calls }] of Object.entries(STORIES)) {
    const all = [ROOT, ...spans];
    const orders = fc.sample(fc.shuffledSubarray(all, { minLength: all.length }), {
      numRuns: runsCosting(50),
    });
    for (const order of [all, all.toReversed(), ...orders]) {
      const before = await repeatsCounted();
      const events = await send([...order, order[0]]);
      const stored = events.filter(({ kind }) => kind === 'tool');
      expect
        .soft(
          stored.map(({ code }) => code),
          story,
        )
        .toEqual(calls);
      expect
        .soft(new Set(stored.map(({ identity }) => identity && 'known')), story)
        .toEqual(new Set(['known']));
      expect.soft(gapsOf(events).length, story).toBe(Number(story === 'a start and nothing more'));
      expect.soft((await repeatsCounted()) - before, story).toBe(calls.length - 1);
    }
  }
});

test('the span of a server that is no declared agent leaves the write with the agent that made it', async () => {
  const { api, store } = await openApp(POLICY);
  const of = (name, group) => ({
    ...group,
    resource: { attributes: [{ key: 'service.name', value: { stringValue: name } }] },
  });
  await api('POST /v1/traces', { resourceSpans: [of('payments', server('e1', 'b1', [12, 18]))] });
  await api('POST /v1/traces', { resourceSpans: [of('bot', framework('b1', [10, 20]))] });
  const events = await readEvents(store, {});
  expect(events.filter(({ kind }) => kind === 'tool')).toMatchObject([{ agent: 'bot', effect: 'write' }]);
});

test('an echo is exported and imported as it is, and holds no call id', async () => {
  const { send } = await receiver();
  const events = await send([
    ROOT,
    framework('b1', [10, 50], { 'gen_ai.tool.call.id': 'private' }),
    client('c1', 'b1', [11, 49]),
  ]);
  expect(events[1]).toMatchObject({ kind: 'stage', name: 'refund', echo: { of: events[2].span_id } });
  expect(await imported(lines(events))).toMatchObject({ toolCalls: 1, events });
  expect(JSON.stringify(events)).not.toContain('private');
});

test('over OTLP, a span that looks like a call is a gap until a tool runs inside it', async () => {
  const { send } = await receiver();
  const spans = [ROOT, span('f1', 'a0', 'own', [10, 50], { 'shop.tool_name': 'refund' })];
  expect(gapsOf(await send([...spans, framework('b1', [60, 70])]))).toEqual([{ kind: 'untraced-tools' }]);
  expect(gapsOf(await send([...spans, framework('b2', [11, 49])]))).toEqual([]);
});

test('over OTLP, a write that a model asked for is a gap until a span tells of a tool', async () => {
  const asking = JSON.stringify([{ role: 'assistant', parts: [{ type: 'tool_call', name: 'refund' }] }]);
  const chat = { 'gen_ai.operation.name': 'chat', 'gen_ai.output.messages': asking };
  const { send } = await receiver();
  const spans = [ROOT, span('f1', 'a0', 'client', [1, 9], chat)];
  expect(gapsOf(await send(spans))).toEqual([{ kind: 'untraced-tools' }]);
  expect(gapsOf(await send([...spans, framework('b1', [10, 50])]))).toEqual([]);
});
