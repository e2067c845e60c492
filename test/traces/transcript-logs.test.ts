import { describe, expect, test } from 'vitest';
import { gapsOf } from '../../src/policy/gaps.ts';
import { imported, KEYS, lines } from './vendors.ts';

const json = JSON.stringify;
const args = { id: 'o-1' };
const T0 = Date.UTC(2026, 0, 1);
const at = (seconds) => new Date(T0 + seconds * 1000).toISOString();
const toolsIn = ({ events }) => events.filter(({ kind }) => kind === 'tool');
const idsIn = ({ events }) => events.map(({ trace_id, span_id }) => trace_id + span_id);

async function read(records) {
  const result = await imported(lines(records));
  expect(result.badLines).toEqual([]);
  expect(result.toolCalls).toBe(toolsIn(result).length);
  return { ...result, codes: toolsIn(result).map(({ code }) => code) };
}

describe('a log of requests', () => {
  const ask = { role: 'user', content: 'Refund o-1.' };
  const made = (id) => ({
    role: 'assistant',
    tool_calls: [{ id, function: { name: 'refund', arguments: json(args) } }],
  });
  const reply = (id) => ({ role: 'tool', tool_call_id: id, content: 'done' });
  const run = (a, b, from = 0) =>
    [[ask], [ask, made(a), reply(a)], [ask, made(a), reply(a), made(b), reply(b)]].map((messages, step) => ({
      model: 'gpt-4o',
      timestamp: at(from + step),
      messages: [{ role: 'system', content: `It is ${at(from + step)}.` }, ...messages],
    }));
  const [A, B] = ['call_aaaaaaaaaaaaaaaaaaaa', 'call_bbbbbbbbbbbbbbbbbbbb'];

  test.each([
    [A, B],
    ['call_0', 'call_0'],
  ])('holds each call once, in either order (%s)', async (a, b) => {
    for (const records of [run(a, b), run(a, b).toReversed()])
      expect(await read(records)).toMatchObject({ traces: 1, codes: ['ok', 'ok'] });
  });

  test('dates each call by the request that first holds it, and keeps its ids as it grows', async () => {
    const whole = await read(run(A, B));
    expect(toolsIn(whole).map(({ started_at }) => started_at)).toEqual([T0 + 1000, T0 + 2000]);
    expect(idsIn(whole)).toEqual(expect.arrayContaining(idsIn(await read(run(A, B).slice(0, 2)))));
  });

  test('shows a job that was done twice as two traces, though their words and ids are the same', async () => {
    expect(await read([...run('c1', 'c2'), ...run('c1', 'c2', 60)])).toMatchObject({
      traces: 2,
      toolCalls: 4,
    });
  });

  test('does not join conversations that have different names', async () => {
    expect(await read(run(A, B).map((record, id) => ({ ...record, id })))).toMatchObject({
      traces: 3,
      toolCalls: 3,
    });
  });

  test('knows a retried request, and a history that was trimmed', async () => {
    const [first, second, third] = run(A, B);
    const trimmed = { ...third, messages: third.messages.slice(2) };
    expect(await read([first, second, { ...second, timestamp: at(9) }, trimmed])).toMatchObject({
      traces: 1,
      codes: ['ok', 'ok'],
    });
  });

  test('takes a call from an answer, and its result from the next request', async () => {
    const functionCall = { name: 'refund', args };
    const contents = [{ role: 'user', parts: [{ text: 'Refund o-1.' }] }];
    const response = { candidates: [{ content: { parts: [{ functionCall }] } }] };
    const next = [
      ...contents,
      { role: 'model', parts: [{ functionCall: { ...functionCall, id: 'added' } }] },
      { role: 'user', parts: [{ functionResponse: { id: 'added', name: 'refund', response: {} } }] },
    ];
    const records = [contents, next].map((sent, id) => ({ id, request: { contents: sent }, response }));
    expect(await read(records)).toMatchObject({ traces: 1, codes: ['ok', 'timeout'] });
  });

  test('follows previous_response_id', async () => {
    const output = [{ type: 'function_call', call_id: 'c', name: 'refund', arguments: json(args) }];
    const input = [{ type: 'function_call_output', call_id: 'c', output: 'done' }];
    const records = [
      { request: { input: 'Refund o-1.' }, response: { id: 'resp_1', output } },
      { request: { previous_response_id: 'resp_1', input }, response: { id: 'resp_2', output: [] } },
    ];
    expect(await read(records)).toMatchObject({ traces: 1, codes: ['ok'] });
  });

  test('refuses a timestamp that it would have to guess', async () => {
    const { badLines, traces } = await imported(lines([{ timestamp: '03/04/2025', messages: [ask] }]));
    expect([traces, badLines[0].cause]).toEqual([0, expect.stringMatching(/^timestamp: /)]);
  });
});

describe('Claude Code', () => {
  const uuid = (n) => `00000000-0000-4000-8000-${String(n).padStart(12, '0')}`;
  const line = (n, type, message, fields = {}) => ({
    type,
    sessionId: 's-1',
    uuid: uuid(n),
    parentUuid: n % 100 === 0 ? null : uuid(n - 1),
    timestamp: at(n),
    message: { role: type, ...message },
    ...fields,
  });
  const prompt = (n) => line(n, 'user', { content: 'Refund o-1.' });
  const use = (n, id, input: object = args, messageId = `msg_${id}`) =>
    line(n, 'assistant', { id: messageId, content: [{ type: 'tool_use', id, name: 'refund', input }] });
  const result = (n, id, fields = {}) =>
    line(n, 'user', { content: [{ type: 'tool_result', tool_use_id: id, content: 'done', ...fields }] });
  const session = [prompt(0), use(1, 'a'), result(2, 'a')];

  test('a session keeps its times, and tells failed, refused and unanswered calls apart', async () => {
    const log = await read([
      { type: 'summary', leafUuid: 'x' },
      prompt(0),
      use(1, 'a', args, 'msg_1'),
      use(2, 'b', args, 'msg_1'),
      { type: 'a-new-kind', sessionId: 's-1' },
      result(3, 'b', { is_error: true }),
      result(4, 'a'),
      use(5, 'c'),
      result(6, 'c', { is_error: true, content: "The user doesn't want to proceed with this tool use." }),
      use(7, 'd'),
    ]);
    expect(log).toMatchObject({ traces: 1, codes: ['ok', 'failed', 'denied', 'timeout'] });
    expect(toolsIn(log)[0]).toMatchObject({ started_at: T0 + 1000, duration_ms: 3000 });
    expect(log.events.filter(({ kind }) => kind === 'model')).toHaveLength(3);
  });

  test('a call that is written as it streams is one call, with its whole arguments', async () => {
    const log = await read([prompt(0), use(1, 'a', {}), use(2, 'a'), result(3, 'a')]);
    expect(toolsIn(log)).toMatchObject([{ code: 'ok', identity: toolsIn(await read(session))[0].identity }]);
  });

  test('a resumed session adds only its new calls, whether it is imported with the first or alone', async () => {
    const resumed = [...session, use(3, 'b'), result(4, 'b')].map((record) => ({
      ...record,
      sessionId: 's-2',
    }));
    expect(await read([...session, ...resumed])).toMatchObject({ traces: 1, codes: ['ok', 'ok'] });
    expect(idsIn(await read(resumed))).toEqual(expect.arrayContaining(idsIn(await read(session))));
  });

  test("a subagent's call is one call of the session's job, in its own file and as progress", async () => {
    const own = [use(100, 'b'), result(101, 'b')];
    const progress = own.map((message, n) => ({
      ...line(3 + n, 'progress', {}),
      message: undefined,
      data: { agentId: 'x', message },
    }));
    const file = own.map((record) => ({ ...record, isSidechain: true, agentId: 'x' }));
    for (const records of [progress, file, [...progress, ...file]]) {
      const work_id = KEYS.pseudonym('s-1');
      expect(toolsIn(await read([...session, ...records]))).toMatchObject([
        { work_id },
        { work_id, code: 'ok' },
      ]);
    }
  });

  test('printed output is read, and its stream events are not counted again', async () => {
    const printed = session.map(({ type, message }) => ({ type, message, session_id: 's-1' }));
    const event = { type: 'content_block_start', content_block: session[1].message.content[0] };
    const records = [
      { type: 'system', subtype: 'init' },
      { type: 'stream_event', event },
      ...printed,
      { type: 'result' },
    ];
    expect(await read(records)).toMatchObject({ traces: 1, codes: ['ok'] });
  });

  test.each([
    ['{"type": "assistant", "mess', 'not JSON'],
    [json({ type: 'tool_run', sessionId: 's-1' }), 'a line is of an unknown type'],
    [json(result(3, 'z')), 'a result has no call'],
  ])('the line %s leaves its trace incomplete', async (bad, cause) => {
    const { badLines, events } = await imported([...session.map((record) => json(record)), bad].join('\n'));
    expect(badLines).toMatchObject([{ line: 4, cause }]);
    expect([new Set(events.map(({ trace_id }) => trace_id)).size, gapsOf(events)]).toEqual([
      1,
      [{ kind: 'unplaced', count: 1 }],
    ]);
  });
});

describe('Codex', () => {
  const line = (type, payload, seconds = 0) => ({ timestamp: at(seconds), type, payload });
  const meta = (id, fields = {}) => line('session_meta', { id, ...fields });
  const turn = (call_id, output, seconds = 1) => [
    line('response_item', { type: 'function_call', call_id, name: 'refund', arguments: json(args) }, seconds),
    line('response_item', { type: 'function_call_output', call_id, output }, seconds + 2),
  ];

  test.each([
    ['done', 'ok', 2000],
    [json({ output: '', metadata: { exit_code: 1, duration_seconds: 0.4 } }), 'failed', 400],
    ['Exit code: 2\nWall time: 2 seconds\nOutput:\n', 'failed', 2000],
    ['Wall time: 2 seconds\nProcess exited with code 0\nOutput:\nExit code: 1', 'ok', 2000],
    ['exec command rejected by user', 'denied', 2000],
  ])('the output %j reads as %s', async (output, code, duration_ms) => {
    const log = await read([meta('s-1'), ...turn('a', output)]);
    expect(toolsIn(log)).toMatchObject([{ code, duration_ms, started_at: T0 + 1000 }]);
  });

  test('an event says how its call ended, and is a call only if no item tells of it', async () => {
    const ended = (call_id, result) =>
      line(
        'event_msg',
        { type: 'mcp_tool_call_end', call_id, invocation: { tool: 'refund', arguments: args }, result },
        9,
      );
    const [made, output] = turn('a', '[]');
    const records = [
      meta('s-1'),
      made,
      ended('a', { Ok: { isError: true } }),
      output,
      ended('nested', { Ok: { content: [] } }),
    ];
    expect(await read(records)).toMatchObject({ traces: 1, codes: ['failed', 'ok'] });
  });

  test('a fork adds only its own calls, and an id that is used again is another call', async () => {
    const parent = [meta('s-1'), ...turn('a', 'done')];
    const fork = [meta('s-2', { forked_from_id: 's-1' }), ...parent, ...turn('a', 'done', 10)];
    expect(await read([...parent, ...fork])).toMatchObject({ traces: 1, codes: ['ok', 'ok'] });
    expect(idsIn(await read(fork))).toEqual(expect.arrayContaining(idsIn(await read(parent))));
  });

  test('an old file of bare items is read', async () => {
    const items = turn('a', 'failed in sandbox').map(({ payload }) => payload);
    const log = await read([
      { id: 's-1', timestamp: at(5), instructions: null },
      { record_type: 'state' },
      ...items,
    ]);
    expect(toolsIn(log)).toMatchObject([{ code: 'failed', started_at: T0 + 5000 }]);
  });

  test('`exec --json` tells of a call twice, and numbers its calls afresh when it is resumed', async () => {
    const item = { id: 'item_0', type: 'mcp_tool_call', tool: 'refund', arguments: args };
    const run = (status) => [
      { type: 'thread.started', thread_id: 't-1' },
      { type: 'item.started', item: { ...item, status: 'in_progress' } },
      { type: 'item.completed', item: { ...item, status } },
      { type: 'turn.completed' },
    ];
    expect(await read([...run('failed'), ...run('completed')])).toMatchObject({
      traces: 1,
      codes: ['failed', 'ok'],
    });
  });
});

test('messages on lines of their own are sorted into their conversations, and keep their times', async () => {
  const [a, b] = ['a', 'b'].map((session_id) => [
    {
      session_id,
      timestamp: at(1),
      role: 'assistant',
      tool_calls: [{ id: 'c', function: { name: 'refund' } }],
    },
    { session_id, timestamp: at(3), role: 'tool', tool_call_id: 'c', content: 'done' },
  ]);
  const log = await read([a[0], b[0], b[1], a[1]]);
  expect(log.traces).toBe(2);
  expect(toolsIn(log)).toMatchObject([{ duration_ms: 2000 }, { duration_ms: 2000 }]);
});

test("a result finds its call in Claude Code's log, though its line names no parent", async () => {
  const said = (type, uuid, block) => ({
    type,
    uuid,
    parentUuid: null,
    sessionId: 's',
    message: { content: [block] },
  });
  const log = lines([
    said('assistant', '1', { type: 'tool_use', id: 'a', name: 'refund', input: {} }),
    said('user', '2', { type: 'tool_result', tool_use_id: 'a', content: 'done' }),
  ]);
  expect(await imported(log)).toMatchObject({ traces: 1, toolCalls: 1, failedCalls: 0, badLineCount: 0 });
});
