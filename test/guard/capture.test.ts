import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Capture } from '../../src/guard/capture.ts';
import { TraceEvent } from '../../src/policy/event.ts';
import { gapsOf } from '../../src/policy/gaps.ts';
import { PSEUDONYM } from '../../src/policy/keyring.ts';
import { firebreak, startNode } from '../support/cli.ts';
import { filesHolding, folderWith } from '../support/folder.ts';
import { PATIENCE, recorder } from '../support/server.ts';
import { CONFIG, JOB, never, newGuard } from './guarded.ts';

const written = (root) => readFileSync(join(root, '.firebreak/events.jsonl'), 'utf8');

test('a run records its model and each attempt at a tool as its children, with their versions', async () => {
  const { guard, recorded } = newGuard();
  const live = vi.fn().mockImplementationOnce(never).mockResolvedValue({ days: 3 });
  const lookup = guard.tool('lookup', live, { timeoutMs: 5, retries: 1 });
  const refund = guard.tool('refund', () => lookup({ id: 'inner' }));
  await guard.run({ ...JOB, promptVersion: '12' }, async () => {
    await guard.model('gpt-4o', async () => ({
      model: 'gpt-4o-2024-08-06',
      choices: [{ message: { tool_calls: [{ function: { name: 'lookup' } }] } }],
      usage: { prompt_tokens: 7, completion_tokens: 2 },
    }));
    await lookup({ id: 'a' });
    return refund({ order: 'o' });
  });

  const events = await recorded();
  const [run, , , , write] = events;
  expect(events).toMatchObject([
    { kind: 'run', code: 'ok', result: { days: 3 }, span_count: 6 },
    {
      kind: 'model',
      parent_id: run.span_id,
      model_version: 'gpt-4o-2024-08-06',
      asked: ['lookup'],
      input_tokens: 7,
    },
    { name: 'lookup', parent_id: run.span_id, code: 'timeout', retry_count: 0 },
    { name: 'lookup', parent_id: run.span_id, code: 'ok', retry_count: 1 },
    { name: 'refund', parent_id: run.span_id, effect: 'write' },
    { name: 'lookup', parent_id: write.span_id },
  ]);
  expect(events.map((event) => TraceEvent.parse(event).prompt_version)).toEqual(Array(6).fill('12'));
  expect(live.mock.calls[0][1].signal.aborted).toBe(true);
  expect(gapsOf(events)).toEqual([]);
});

test('runs that overlap keep their own calls', async () => {
  const { guard, recorded } = newGuard();
  const lookup = guard.tool('lookup', async ({ page }) => ({ days: page }));
  const run = (page) => guard.run(JOB, async () => (await lookup({ page })) && lookup({ page }));
  await Promise.all([run(1), run(2)]);
  const days = new Map();
  for (const { trace_id, result } of await recorded())
    days.set(trace_id, [...(days.get(trace_id) ?? []), result.days]);
  expect([...days.values()]).toEqual([
    [1, 1, 1],
    [2, 2, 2],
  ]);
});

test('a tool is tried again as often as it may be, and only after a timeout', async () => {
  const { guard } = newGuard();
  const [slow, broken] = [vi.fn(never), vi.fn().mockRejectedValue(new Error('no'))];
  await expect(guard.tool('lookup', slow, { timeoutMs: 1, retries: 3 })({})).rejects.toThrow('No answer');
  await expect(guard.tool('lookup', broken, { retries: 3 })({})).rejects.toThrow('no');
  expect([slow.mock.calls.length, broken.mock.calls.length]).toEqual([4, 1]);
  await guard.close();
});

describe('nothing private is captured', () => {
  test.each([
    ['failed', new Error('Bearer sk-secret')],
    ['denied', Object.assign(new Error('sk-secret'), { status: 401 })],
    ['timeout', Object.assign(new Error('sk-secret'), { code: 'ETIMEDOUT' })],
    ['failed', 'sk-secret'],
  ])('an error whose text holds a token is stored as %s, and thrown as it was', async (code, error) => {
    const { guard, root, recorded } = newGuard();
    await expect(guard.tool('lookup', () => Promise.reject(error))({})).rejects.toBe(error);
    expect(await recorded()).toMatchObject([{ code }]);
    expect(written(root)).not.toContain('secret');
  });

  test('an argument whose getter throws is dropped, and the agent goes on', async () => {
    const { guard, root, recorded } = newGuard();
    const args = {
      reason: 'sk-secret',
      get order() {
        throw new Error('sk-secret');
      },
    };
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    const refund = guard.tool('refund', () => 'done');
    expect(await guard.run(JOB, async () => [await refund(args), await refund(proxy)])).toEqual([
      'done',
      'done',
    ]);
    expect((await recorded())[1]).toMatchObject({ code: 'ok', dropped: ['args.order'] });
    expect(written(root)).not.toContain('secret');
  });

  test('no piece of a secret that a model streams is stored, and the agent gets all of it', async () => {
    const { guard, root, recorded } = newGuard();
    const pieces = ['sk-live', 'QXZ', 'WVU'];
    const chunks = pieces.map((content) => ({ choices: [{ delta: { content } }] }));
    const heard: string[] = [];
    await guard.run(JOB, async () => {
      for await (const { choices } of await guard.model('gpt-4o', async () => ReadableStream.from(chunks)))
        heard.push(choices[0].delta.content);
      return heard;
    });
    expect(await recorded()).toHaveLength(2);
    expect(heard).toEqual(pieces);
    expect(filesHolding(join(root, '.firebreak'), pieces)).toEqual([]);
  });

  test('an undeclared tool is a write, of which a pseudonym and counts are kept', async () => {
    const { guard, recorded } = newGuard();
    await guard.tool('mail_to_ann', () => ({ ann: 1 }))({ ann: 1, bob: 2 });
    expect(await recorded()).toMatchObject([
      { name: expect.stringMatching(PSEUDONYM), effect: 'write', undeclared_args: 2, undeclared_result: 1 },
    ]);
  });
});

const wrapped = (code) => new TypeError('fetch failed', { cause: Object.assign(new Error(), { code }) });

test.each([
  ['refund', 'UND_ERR_SOCKET', 'timeout'],
  ['refund', 'ECONNRESET', 'timeout'],
  ['refund', 'ECONNREFUSED', 'failed'],
  ['lookup', 'ECONNRESET', 'failed'],
  ['lookup', 'UND_ERR_HEADERS_TIMEOUT', 'timeout'],
])('%s, when the cause of its error is %s, ends as %s', async (name, cause, code) => {
  const { guard, recorded } = newGuard();
  const tool = guard.tool(name, () => Promise.reject(wrapped(cause)));
  await expect(tool({})).rejects.toThrow('fetch failed');
  expect(await recorded()).toMatchObject([{ code }]);
});

test('a mistyped agent or tool is warned of, with the nearest name', () => {
  const { guard, warnings } = newGuard({ agent: 'bott' });
  guard.tools({ lookUp: never, refund: never });
  expect(warnings).toEqual([
    expect.stringMatching(/^bott is not among the `agents`.*"bot"/),
    expect.stringMatching(/^lookUp is not among the `tools`.*"lookup"/),
  ]);
});

test.each([{ timeoutMs: '2s' }, { timeoutMs: Infinity }, { timeout: 5 }, { retries: 7 }])(
  'a tool with the options %o is refused when it is wrapped',
  (options) => {
    expect(() => newGuard().guard.tool('lookup', never, options)).toThrow('the options of lookup');
  },
);

describe('idempotency keys', () => {
  async function keyOf(job, args) {
    // Each guard has a new folder, so nothing that it stores can carry the key over.
    const { guard, warnings } = newGuard();
    const refund = guard.tool('refund', (_args, { idempotencyKey }) => idempotencyKey);
    const key = await guard.run({ input: {}, ...job }, () => refund(args));
    await guard.close();
    return { key, warnings };
  }

  test('a write has the same key after a restart and a rewording, and another in another job', async () => {
    const first = await keyOf({ workId: 'job-1' }, { order: 'o-1', reason: 'Broken.' });
    // Services remember keys across releases of Firebreak, so the derivation may never change.
    expect(first).toEqual({ key: 'fb_d6814e5e3ee871509fd4d52d5ce43ae5a124e5ec', warnings: [] });
    expect(await keyOf({ workId: 'job-1' }, { reason: 'It broke.', order: 'o-1' })).toEqual(first);
    expect(await keyOf({ workId: 'job-2' }, { order: 'o-1' })).not.toEqual(first);
  });

  test.each([
    [{}, { order: 'o-1' }, 'the run has no `workId`'],
    [{ workId: 'job-1' }, {}, 'an identity field is missing'],
  ])('with the job %j and the arguments %j there is no key, and a warning', async (job, args, cause) => {
    expect(await keyOf(job, args)).toEqual({ key: undefined, warnings: [expect.stringContaining(cause)] });
  });
});

describe('capture never breaks the agent', () => {
  const sentTo = ({ requests }) => requests.flatMap(({ body }) => JSON.parse(body).events);
  const reporting = ({ url }) => newGuard({ server: { url, token: 'token' }, lease: 'none' });

  test('when its file cannot be written', async () => {
    const root = folderWith({ 'firebreak.yaml': CONFIG });
    const { guard, warnings } = newGuard({ file: join(root, 'firebreak.yaml/events.jsonl') }, root);
    expect(await guard.run(JOB, async () => 'answer')).toBe('answer');
    await guard.close();
    expect(warnings).toEqual([
      expect.stringContaining('could not be delivered'),
      expect.stringContaining('closed'),
    ]);
  });

  test('when it has nowhere to make a pseudonym key', async () => {
    const root = folderWith({ 'firebreak.yaml': CONFIG, '.firebreak': 'not a folder' });
    const { guard, warnings } = newGuard({ file: join(root, 'events.jsonl') }, root);
    expect(await guard.run(JOB, async () => 'answer')).toBe('answer');
    await guard.close();
    expect(warnings).toEqual([expect.stringContaining('no pseudonym key')]);
  });

  test('when the server is down, and what was buffered arrives once it is back', async () => {
    let status: number | undefined;
    const server = await recorder(() => status);
    const { guard, warnings } = reporting(server);
    expect(await guard.run(JOB, () => guard.tool('lookup', () => 'answer')({}))).toBe('answer');
    await expect.poll(() => warnings, PATIENCE).toContainEqual(expect.stringContaining('stay buffered'));
    status = 200;
    server.requests.length = 0;
    // The run's end stands for the note that it began.
    await expect.poll(() => sentTo(server).map(({ kind }) => kind), PATIENCE).toEqual(['run', 'tool']);
    expect(gapsOf(sentTo(server))).toEqual([]);
    await guard.close();
  });

  test('when the server rejects a batch, which then holds up no other', async () => {
    const server = await recorder(() => (server.requests.length === 1 ? 400 : 200));
    const { guard, warnings } = reporting(server);
    await guard.run(JOB, async () => {});
    await guard.close();
    expect(sentTo(server).map(({ unfinished }) => unfinished)).toEqual([true, undefined]);
    expect(warnings).toContainEqual(expect.stringContaining('rejected some events'));
  });

  test('a batch that is too large for the server is sent in smaller ones', async () => {
    const accepted: unknown[] = [];
    const server = await recorder(({ body }) => {
      const { events } = JSON.parse(body);
      return events.length > 3 ? 413 : accepted.push(...events) && 200;
    });
    const { guard } = reporting(server);
    const lookup = guard.tool('lookup', () => {});
    await guard.run(JOB, () => Promise.all(Array.from({ length: 20 }, () => lookup({}))));
    await guard.close();
    expect(accepted).toHaveLength(22);
  });

  test('a full buffer loses reads before writes, and says so', async () => {
    const delivered: unknown[] = [];
    const warn = vi.fn();
    const capture = new Capture(async (events) => delivered.push(...events), warn);
    for (let seq = 0; seq < 10_005; seq++) capture.add({ effect: 'read', seq });
    capture.add({ effect: 'write' });
    await capture.close();
    expect(delivered).toHaveLength(10_001);
    expect(delivered.at(-1)).toEqual({ effect: 'write' });
    expect(warn).toHaveBeenCalledWith(expect.stringContaining('buffer is full'));
  });
});

describe('events leave in few requests, and the note of a write waits for none that it need not', () => {
  const [NOTE, READ] = [{ effect: 'write', unfinished: true }, { effect: 'read' }];

  /** A capture whose server answers in 5 ms. */
  function timed() {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const began = Date.now();
    const batches: [atMs: number, events: number][] = [];
    const capture = new Capture((events) => {
      batches.push([Date.now() - began, events.length]);
      return new Promise((answer) => setTimeout(answer, 5));
    }, vi.fn());
    const add = async (event, count, thenWaitMs) => {
      for (let added = 0; added < count; added++) capture.add(event);
      await vi.advanceTimersByTimeAsync(thenWaitMs);
    };
    return { capture, batches, add };
  }

  test('reads that come during a request wait out their 100 ms, unless a write begins', async () => {
    const { batches, add } = timed();
    await add(NOTE, 1, 2);
    await add(READ, 3, 101);
    await add(READ, 2, 10);
    await add(NOTE, 1, 2);
    await add(NOTE, 9, 4);
    await add(NOTE, 1, 1000);
    expect(batches).toEqual([
      [0, 1],
      [102, 3],
      [113, 3],
      [118, 9],
      [123, 1],
    ]);
  });

  test('a long run of full batches holds no later note back for more than 50 ms', async () => {
    const { batches, add } = timed();
    for (let batch = 0; batch < 300; batch++) await add(READ, 500, 10);
    await add(NOTE, 1, 1000);
    expect(batches.slice(-2)).toEqual([
      [2990, 500],
      [3040, 1],
    ]);
  });

  test('past a burst they are spaced out, which a full batch, a quiet time or a close cuts short', async () => {
    const { capture, batches, add } = timed();
    for (let write = 0; write < 300; write++) await add(NOTE, 1, 10);
    expect(batches.slice(0, 100)).toEqual(Array.from({ length: 100 }, (_, index) => [10 * index, 1]));
    expect(batches.slice(-2)).toEqual([
      [2950, 5],
      [3000, 5],
    ]);
    batches.length = 0;
    await add(READ, 0, 10);
    await add(NOTE, 500, 1000);
    await add(NOTE, 1, 10);
    await add(READ, 1, 0);
    await Promise.all([capture.close(), vi.advanceTimersByTimeAsync(5)]);
    expect(batches).toEqual([
      [3010, 500],
      [4010, 1],
      [4020, 1],
    ]);
  });
});

test('a tool may spread its context, and a signal that is first asked for after a timeout has fired', async () => {
  const { guard } = newGuard();
  let kept;
  const lookup = guard.tool('lookup', (_args, context) => ((kept = context), never()), { timeoutMs: 1 });
  await expect(lookup({})).rejects.toThrow('No answer');
  const { signal } = { ...kept };
  expect(signal).toMatchObject({ aborted: true, reason: { name: 'TimeoutError' } });
  await guard.close();
});

describe('what is lost shows as a gap', () => {
  test('whichever event of a trace it is', async () => {
    const { guard, recorded } = newGuard();
    const lookup = guard.tool('lookup', () => {});
    await guard.run(JOB, async () => [await lookup({}), await lookup({}), await lookup({})]);
    const events = await recorded();
    expect(events.map((_event, index) => gapsOf(events.toSpliced(index, 1))[0])).toEqual(
      Array.from({ length: 4 }, () => ({ kind: 'missing-events', count: 1 })),
    );
  });

  test('when the pod is killed during a write, or at once in a read', async () => {
    const root = folderWith({
      'firebreak.yaml': CONFIG,
      'agent.mjs': `
        import { createGuard } from 'firebreak/guard';
        const guard = createGuard({ agent: 'bot' });
        const tool = guard.tool(process.argv[2], () => process.kill(process.pid, 'SIGKILL'));
        await guard.run({ input: {}, workId: 'job-1' }, () => tool({ order: 'o-1' }));`,
    });
    for (const tool of ['refund', 'lookup']) await startNode(root, ['agent.mjs', tool]).ended;
    await firebreak(root, ['traces', 'import', '.firebreak/events.jsonl']);
    const { stdout } = await firebreak(root, ['traces', 'diagnose']);
    expect(stdout.match(/Gap: the run has no recorded end/g)).toHaveLength(2);
    expect(stdout).toContain('Gap: refund has no recorded end, and may have taken effect');
  });
});
