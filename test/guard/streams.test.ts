import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { describe, expect, test, vi } from 'vitest';
import { replay } from '../../src/guard/index.ts';
import { settled } from '../../src/policy/event.ts';
import { gapsOf } from '../../src/policy/gaps.ts';
import { folderWith } from '../support/folder.ts';
import { guardAtDesk } from './desk.ts';
import { JOB, never, newGuard } from './guarded.ts';

const ORDER = { order: 'o-1' };

async function* counting() {
  yield { days: 1 };
  yield { days: 2 };
}

function* countingNow() {
  yield { days: 1 };
  yield { days: 2 };
}

class Feed {
  [Symbol.asyncIterator]() {
    return counting();
  }
}

async function all(stream) {
  const values = [];
  for await (const value of stream) values.push(value);
  return values;
}

const SHAPES = [
  ['an async generator', counting, 'iterator', Object],
  ['a function that returns a generator', () => counting(), 'iterator', Object],
  ['a sync generator', countingNow, 'sync-iterator', Object],
  ['a web stream', () => ReadableStream.from(counting()), 'web', ReadableStream],
  ['a Node stream', () => Readable.from(counting()), 'node', Readable],
];

describe.each(SHAPES)('a tool that is %s', (_shape, tool, stream, type) => {
  test('can be iterated at once, is recorded when it ends, and replays', async () => {
    const { guard, recorded } = newGuard();
    const { lookup } = guard.tools({ lookup: tool });
    const heard = [];
    const agent = () => guard.run(JOB, async () => heard.push(await all(lookup({}))) && {});
    await agent();
    const recording = await recorded();
    expect(recording[1]).toMatchObject({ code: 'ok', stream, result: { days: 2 } });
    expect((await replay({ recording }, agent)).verdict).toBe('pass');
    expect(heard).toEqual([[{ days: 1 }, { days: 2 }], [{ days: 2 }]]);
  });

  test('keeps its type behind a promise, live and in a replay', async () => {
    const { guard, recorded } = newGuard();
    const lookup = guard.tool('lookup', async () => tool());
    const streams = [];
    const agent = () => guard.run(JOB, async () => all(streams[streams.push(await lookup({})) - 1]));
    await agent();
    expect((await replay({ recording: await recorded() }, agent)).verdict).toBe('pass');
    expect(streams).toEqual([expect.any(type), expect.any(type)]);
  });

  test('is cut off by a halt in mid-flight, and counted as a write that may have landed', async () => {
    const { guard, desk } = await guardAtDesk();
    await desk.grant();
    const values = guard.tool('refund', tool)(ORDER)[Symbol.asyncIterator]();
    await values.next();
    expect(await desk.grant({ epoch: 1, halts: ['writes'] })).toMatchObject({ writesInFlight: 1 });
    await expect(values.next()).rejects.toMatchObject({ refusal: 'halt' });
    await guard.close();
    expect(settled(desk.events)).toMatchObject([{ name: 'refund', code: 'timeout' }]);
  });

  test('has an unknown outcome if it writes and is left early, and replays so', async () => {
    const { guard, recorded } = newGuard();
    const refund = guard.tool('refund', tool);
    const agent = () =>
      guard.run(JOB, async () => {
        for await (const _first of refund(ORDER)) break;
      });
    await agent();
    await vi.waitFor(async () => expect(gapsOf(await recorded())).toEqual([]));
    const recording = await recorded();
    expect(recording[1].code).toBe('timeout');
    expect(await replay({ recording, sandbox: folderWith({}) }, agent)).toMatchObject({
      verdict: 'pass',
      sandboxWrites: 0,
    });
  });
});

describe('a sync iterator that writes', () => {
  function* generator(pay) {
    for (;;) yield pay();
  }
  const handMade = (pay) =>
    Object.freeze({
      next: () => ({ done: false, value: pay() }),
      [Symbol.iterator]() {
        return this;
      },
    });

  async function begun(make = generator) {
    const made = await guardAtDesk();
    await made.desk.grant();
    const pay = vi.fn();
    const values = await made.guard.tool('refund', () => make(pay))(ORDER);
    values.next();
    return { ...made, values, pay };
  }

  test.each([generator, handMade])('takes no step after a halt (%#)', async (make) => {
    const { guard, desk, values, pay } = await begun(make);
    expect(await desk.grant({ epoch: 1, halts: ['writes'] })).toMatchObject({ writesInFlight: 1 });
    expect(() => values[Symbol.iterator]().next()).toThrow('halted');
    expect(values.next().done).toBe(true);
    expect(pay).toHaveBeenCalledOnce();
    await guard.close();
    expect(settled(desk.events)).toMatchObject([{ name: 'refund', code: 'timeout' }]);
  });

  test('takes no step on a lapsed lease, and says how to wait for one', async () => {
    const { desk, values, pay, warnings } = await begun();
    desk.skipLease();
    expect(() => values.next()).toThrow('no lease');
    expect(pay).toHaveBeenCalledOnce();
    expect(warnings.join()).toContain('for await');
  });

  test('waits for a lease under `for await`', async () => {
    const { desk, values, pay } = await begun();
    await desk.lapse();
    const step = values[Symbol.asyncIterator]().next();
    await desk.lapse();
    expect(pay).toHaveBeenCalledOnce();
    await desk.grant();
    await step;
    expect(pay).toHaveBeenCalledTimes(2);
    values.return();
  });
});

test('a sync generator is read without `await`, live and in a replay', async () => {
  const { guard, recorded } = newGuard();
  const lookup = guard.tool('lookup', countingNow);
  const agent = () => guard.run(JOB, async () => [...(await lookup({}))].at(-1));
  expect(await agent()).toEqual({ days: 2 });
  const recording = await recorded();
  expect((await replay({ recording }, agent)).verdict).toBe('pass');
  expect((await replay({ recording, liveReads: true }, agent)).verdict).toBe('pass');
});

test('a collection is no sync stream, nor is an iterator over one', async () => {
  const { guard, recorded } = newGuard();
  const results = [[1], new Map([[1, 1]]), new Set([1]), [1].values(), new Map().keys(), Buffer.from('a')];
  for (const result of results) await guard.tool('lookup', () => result)({});
  expect((await recorded()).map(({ code, stream }) => [code, stream])).toEqual(
    results.map(() => ['ok', undefined]),
  );
});

describe('a generator that writes', () => {
  async function halfway(options = {}) {
    const made = await guardAtDesk(options);
    await made.desk.grant();
    const done = [];
    const values = made.guard.tool('refund', async function* () {
      try {
        yield 'working';
        done.push('paid');
      } finally {
        done.push('cleaned up');
      }
    })(ORDER);
    await values.next();
    return { ...made, values, done };
  }

  test('never reaches its write after a halt', async () => {
    const { desk, values, done } = await halfway();
    await desk.grant({ epoch: 1, halts: ['writes'] });
    await expect(values.next()).rejects.toMatchObject({ refusal: 'halt' });
    expect(done).toEqual(['cleaned up']);
  });

  test('waits for a lease before each step', async () => {
    const { desk, values, done } = await halfway();
    await desk.lapse();
    const step = values.next();
    await desk.lapse();
    expect(done).toEqual([]);
    await desk.grant();
    expect([await step, done]).toEqual([{ done: true, value: undefined }, ['paid', 'cleaned up']]);
  });

  test('is cut off if no lease comes', async () => {
    const { desk, values, done } = await halfway({ waitForLeaseMs: 0 });
    await desk.lapse();
    await expect(values.next()).rejects.toMatchObject({ refusal: 'no-lease' });
    expect(done).not.toContain('paid');
  });

  test('may finish while the guard closes', async () => {
    const { guard, desk, values } = await halfway();
    await Promise.all([guard.close(), values.next()]);
    expect(settled(desk.events)).toMatchObject([{ code: 'ok' }]);
  });

  test('leaves no event if it is never read', async () => {
    const { guard, recorded } = newGuard();
    await guard.run(JOB, async () => void guard.tool('refund', counting)(ORDER));
    expect(await recorded()).toMatchObject([{ kind: 'run', span_count: 1 }]);
  });
});

test.each([
  ['throws', () => Promise.reject(new Error('no')), { code: 'failed' }],
  ['ends on a failure', () => ({ isError: true }), { code: 'failed', returned_failure: true }],
  ['falls silent', never, { code: 'timeout' }],
])('a stream that %s is no success', async (_how, last, ending) => {
  const { guard, recorded } = newGuard();
  async function* tool() {
    yield { days: 1 };
    yield await last();
  }
  await all(guard.tool('lookup', tool, { timeoutMs: 1 })({})).catch(() => {});
  expect(await recorded()).toMatchObject([ending]);
});

test("what a generator calls is its own, what its reader calls is the run's, and values pass both ways", async () => {
  const { guard, recorded } = newGuard();
  const lookup = guard.tool('lookup', ({ page }) => ({ days: page }));
  const refund = guard.tool('refund', async function* () {
    return lookup({ page: yield 'Which page?' });
  });
  const last = await guard.run(JOB, async () => {
    const values = refund(ORDER);
    await values.next();
    await lookup({ page: 1 });
    return values.next(2);
  });
  const [run, write, ...reads] = await recorded();
  expect(last).toEqual({ done: true, value: { days: 2 } });
  expect(reads.map(({ parent_id }) => parent_id)).toEqual([run.span_id, write.span_id]);
});

test("an iterable of the agent's own class stays one, and a page that holds its items is no stream", async () => {
  const { guard, recorded } = newGuard();
  const feed = await guard.tool('lookup', async () => new Feed())({});
  expect([feed, await all(feed)]).toEqual([expect.any(Feed), [{ days: 1 }, { days: 2 }]]);
  await guard.tool('lookup', async () => Object.assign(new Feed(), { data: [], days: 7 }))({});
  expect(await recorded()).toMatchObject([{ result: { days: 2 } }, { result: { days: 7 } }]);
});

test('a stream of bytes arrives whole, and replays as an empty one', async () => {
  const { guard, recorded } = newGuard();
  const lookup = guard.tool('lookup', async () => new Response('private').body);
  const heard = [];
  const agent = () => guard.run(JOB, async () => void heard.push(await text(await lookup({}))));
  await agent();
  expect((await replay({ recording: await recorded() }, agent)).verdict).toBe('pass');
  expect(heard).toEqual(['private', '']);
});

test('a live read of a stream compares its last value', async () => {
  const { guard, recorded } = newGuard();
  const agent = (tool) => guard.run(JOB, async () => (await all(guard.tool('lookup', tool)({}))).at(-1));
  await agent(counting);
  const plan = { recording: await recorded(), liveReads: true };
  expect((await replay(plan, () => agent(counting))).verdict).toBe('pass');
  expect((await replay(plan, () => agent(() => ReadableStream.from([{ days: 3 }])))).verdict).toBe('fail');
});

test.each([{ isError: true }])(
  'a tool that returns %j has failed, and fails again in a replay',
  async (result) => {
    const { guard, recorded } = newGuard();
    const agent = () => guard.run(JOB, () => guard.tool('lookup', () => result)({}));
    expect(await agent()).toBe(result);
    const recording = await recorded();
    expect(recording[1]).toMatchObject({ code: 'failed', returned_failure: true });
    expect((await replay({ recording }, agent)).verdict).toBe('pass');
  },
);
