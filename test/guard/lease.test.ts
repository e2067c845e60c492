import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { RefusedError, replay } from '../../src/guard/index.ts';
import { PROMPT_LINGERS_MS, PromptsInUse } from '../../src/guard/prompts.ts';
import { settled } from '../../src/policy/event.ts';
import { gapsOf } from '../../src/policy/gaps.ts';
import { keyIdsIn } from '../../src/policy/keyring.ts';
import { folderWith } from '../support/folder.ts';
import { PATIENCE } from '../support/server.ts';
import { guardAtDesk } from './desk.ts';
import { JOB } from './guarded.ts';

const ORDER = { order: 'o-1' };

describe('what a replica says of its capture', () => {
  test('names its key, and tells waiting events from rejected ones', async () => {
    const { guard, desk, warnings } = await guardAtDesk();
    const refund = guard.tool('refund', () => ({}));
    expect((await desk.grant()).capture).toMatchObject({ undeliveredForMs: null, lost: 0 });
    desk.eventStatus = 503;
    await refund(ORDER);
    expect((await desk.grant()).capture).toMatchObject({ undeliveredForMs: expect.any(Number), lost: 0 });
    desk.eventStatus = 400;
    await vi.waitUntil(() => warnings.join().includes('rejected'), PATIENCE);
    desk.eventStatus = 200;
    await refund(ORDER);
    await guard.close();
    const [keyId] = keyIdsIn(desk.events);
    expect(desk.requests.at(-1).capture).toEqual({
      keyId,
      undeliveredForMs: null,
      lost: 4 - desk.events.length,
    });
  });

  test('is nothing when its events go to a file', async () => {
    const { desk } = await guardAtDesk({ file: join(folderWith({}), 'events.jsonl') });
    expect(await desk.grant()).not.toHaveProperty('capture');
  });
});

describe('the goodbye', () => {
  test('comes after a write in flight has ended and been delivered', async () => {
    const { guard, desk } = await guardAtDesk();
    await desk.grant();
    let finish;
    const write = guard.tool('refund', () => new Promise((resolve) => (finish = resolve)))(ORDER);
    await vi.waitUntil(() => finish, PATIENCE);
    const closed = guard.close();
    expect(await desk.grant()).toMatchObject({ leaving: false, writesInFlight: 1 });
    finish({});
    await Promise.all([write, closed]);
    expect(settled(desk.events)).toMatchObject([{ name: 'refund', code: 'ok' }]);
    expect(desk.requests.at(-1)).toMatchObject({
      leaving: true,
      writesInFlight: 0,
      capture: { undeliveredForMs: null, lost: 0 },
    });
  });

  test('says so when events are left behind', async () => {
    const { guard, desk } = await guardAtDesk();
    await desk.grant();
    desk.eventStatus = 503;
    await guard.tool('refund', () => ({}))(ORDER);
    await guard.close();
    expect(desk.requests.at(-1)).toMatchObject({
      leaving: true,
      capture: { undeliveredForMs: expect.any(Number) },
    });
  });

  test.each(['enforce', 'observe'])('ends every kind of call, with `lease: %s`', async (lease) => {
    const { guard, desk } = await guardAtDesk({ lease });
    await desk.grant();
    let signal;
    void guard.tool('lookup', (_args, context) => new Promise(() => ({ signal } = context)))({});
    await vi.waitUntil(() => signal, PATIENCE);
    await guard.close();
    const body = vi.fn();
    const calls = [guard.run(JOB, body), guard.model('gpt-4o', body), guard.tool('lookup', body)({})];
    await Promise.all(calls.map((call) => expect(call).rejects.toThrow(RefusedError)));
    expect([signal.aborted, body.mock.calls]).toEqual([true, []]);
  });
});

test.each([
  [401, 'no-lease'],
  [503, 'paid'],
])('after a renewal is answered %i, a write within the lease ends as %s', async (status, outcome) => {
  const { guard, desk } = await guardAtDesk({ waitForLeaseMs: 1 });
  await desk.grant();
  await desk.turnDown(status);
  expect(
    await guard
      .tool(
        'refund',
        () => 'paid',
      )(ORDER)
      .catch(({ refusal }) => refusal),
  ).toBe(outcome);
});

describe('a write with no fresh lease', () => {
  /** A guard whose lease has lapsed, with one write waiting. */
  async function waiting(call = (_guard, refund) => refund(ORDER), options = {}, toolOptions = {}) {
    const made = await guardAtDesk(options);
    await made.desk.lapse();
    const service = vi.fn(async () => 'paid');
    const outcome = call(made.guard, made.guard.tool('refund', service, toolOptions)).catch(
      ({ refusal }) => refusal,
    );
    return { ...made, service, outcome };
  }

  test('waits for one, and neither its timeout nor its record counts the wait', async () => {
    const { guard, desk, service, outcome } = await waiting(undefined, {}, { timeoutMs: 1 });
    expect(await guard.tool('lookup', () => 'reads go on')({})).toBe('reads go on');
    desk.skipLease();
    await desk.grant();
    expect(service).not.toHaveBeenCalled();
    const grantedAt = Date.now();
    await desk.grant();
    expect(await outcome).toBe('paid');
    await guard.close();
    const write = settled(desk.events).find(({ name }) => name === 'refund');
    expect(write.code).toBe('ok');
    expect(write.started_at).toBeGreaterThanOrEqual(grantedAt);
  });

  test('has the next request ask for an answer at once', async () => {
    const { desk } = await guardAtDesk();
    expect(await desk.lapse()).toMatchObject({ urgent: true });
    expect(await desk.grant()).toMatchObject({ urgent: false });
  });

  test('is refused by a halt that arrives meanwhile, and the next one does not wait', async () => {
    const { guard, desk, service, outcome } = await waiting(undefined, { waitForLeaseMs: 3_600_000 });
    await desk.lapse({ epoch: 1, halts: ['writes'] });
    expect(await outcome).toBe('halt');
    await expect(guard.tool('refund', service)(ORDER)).rejects.toMatchObject({ refusal: 'halt' });
    expect(service).not.toHaveBeenCalled();
  });

  test('is refused with a reason of its own when the time is up', async () => {
    const { guard, desk, service, outcome } = await waiting(undefined, { waitForLeaseMs: 1 });
    expect(await outcome).toBe('no-lease');
    await desk.grant();
    await guard.close();
    expect(desk.events).toMatchObject([{ name: 'refund', code: 'denied', refused: 'no-lease' }]);
    expect(service).not.toHaveBeenCalled();
  });

  test.each([
    ["the call's signal", (signal) => (_guard, refund) => refund(ORDER, { signal })],
    ["the AI SDK's signal", (abortSignal) => (_guard, refund) => refund(ORDER, { abortSignal })],
    ["the run's signal", (signal) => (guard, refund) => guard.run({ ...JOB, signal }, () => refund(ORDER))],
  ])('stops waiting at %s', async (_name, callWith) => {
    const caller = new AbortController();
    const { desk, service, outcome } = await waiting(callWith(caller.signal), { waitForLeaseMs: 3_600_000 });
    await desk.lapse();
    caller.abort();
    expect(await outcome).toBe('no-lease');
    await desk.grant();
    expect(service).not.toHaveBeenCalled();
  });

  test('looks at the lease again if the write before it has used the lease up', async () => {
    const { guard, desk } = await guardAtDesk();
    await desk.lapse();
    const service = vi.fn(() => desk.skipLease());
    const refund = guard.tool('refund', service);
    const writes = [refund(ORDER), refund(ORDER)];
    await desk.grant();
    expect(service).toHaveBeenCalledOnce();
    await desk.grant();
    await desk.grant();
    await Promise.all(writes);
    expect(service).toHaveBeenCalledTimes(2);
  });

  test('is refused when the guard closes', async () => {
    const { guard, desk, outcome } = await waiting(undefined, { waitForLeaseMs: 3_600_000 });
    await guard.close();
    expect(await outcome).toBe('no-lease');
    expect(desk.events).toMatchObject([{ refused: 'no-lease' }]);
  });
});

test('an agent whose awaits never reach the event loop still sends its events, and hears of a halt', async () => {
  const { guard, desk } = await guardAtDesk();
  await desk.grant();
  let [writes, heard] = [0, 0];
  const refund = guard.tool('refund', () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    if (desk.events.length > 0 && heard++ === 0) void desk.grant({ epoch: 1, halts: ['writes'] });
  });
  const loop = async () => {
    while (writes++ < 2000) await refund({ order: writes });
  };
  await expect(loop()).rejects.toMatchObject({ refusal: 'halt' });
});

describe('an agent that blocks its event loop', () => {
  /** A write that waits for a lease, and a poll, both on timers that the test runs. */
  async function waitingOnFakeTimers() {
    const made = await guardAtDesk();
    await made.desk.grant();
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    await made.desk.lapse();
    const service = vi.fn(() => 'paid');
    const outcome = made.guard
      .tool(
        'refund',
        service,
      )(ORDER)
      .catch(({ refusal }) => refusal);
    await nextTurn();
    return { ...made, service, outcome };
  }

  test('keeps its write, asks again after each stale answer, and is not warned', async () => {
    const { desk, service, outcome, warnings } = await waitingOnFakeTimers();
    // A block ends with every timer due, and with the clock far on.
    vi.runOnlyPendingTimers();
    for (let blocks = 0; blocks < 5; blocks++) {
      desk.skipLease();
      vi.advanceTimersToNextTimer();
      expect(await desk.grant()).toMatchObject({ urgent: true });
    }
    expect(service).not.toHaveBeenCalled();
    await desk.grant();
    expect([await outcome, desk.hungUp]).toEqual(['paid', 0]);
    expect(warnings.join()).not.toContain('could not be');
  });

  test('is still refused once it has been free for the whole wait', async () => {
    const { service, outcome } = await waitingOnFakeTimers();
    vi.advanceTimersByTime(15_000);
    expect([await outcome, service.mock.calls]).toEqual(['no-lease', []]);
  });

  test('tries a closed connection again in silence, for its lease and for its last events', async () => {
    const { guard, desk, warnings } = await guardAtDesk();
    await desk.grant();
    guard.reportPrompt('2');
    expect(await desk.drop()).toMatchObject({ promptVersion: '2' });
    desk.eventDrops = 1;
    await guard.tool('lookup', () => ({}))({});
    await guard.close();
    expect([desk.events.length, warnings]).toEqual([1, []]);
  });

  test('is warned if every new connection is closed too', async () => {
    const { desk, warnings } = await guardAtDesk();
    await desk.grant();
    for (let drops = 0; drops < 3; drops++) await desk.drop();
    expect(warnings.join()).toContain('could not be renewed');
  });
});

describe('prompt versions', () => {
  test('a canary interrupts no renewal, and both versions are reported until the agent says otherwise', async () => {
    const { guard, desk } = await guardAtDesk();
    await desk.grant();
    const refund = guard.tool('refund', () => ({}));
    for (let job = 0; job < 30; job++) {
      await guard.run({ ...JOB, promptVersion: job % 10 ? '1' : '2' }, () => refund(ORDER));
      await nextTurn();
    }
    expect(await desk.grant()).toMatchObject({ promptVersion: '1', promptVersions: ['1', '2'] });
    guard.reportPrompt('1');
    expect(await desk.grant()).not.toHaveProperty('promptVersions');
    expect([desk.hungUp, desk.requests.length]).toEqual([0, 4]);
  });

  test('one counts while it has a run, and for a short time after', () => {
    let now = 0;
    const prompts = new PromptsInUse(() => now);
    const endCanary = prompts.run('2');
    prompts.switchTo('1');
    now += 10 * PROMPT_LINGERS_MS;
    expect(prompts.report().promptVersions).toEqual(['1', '2']);
    endCanary();
    now += PROMPT_LINGERS_MS - 1;
    expect(prompts.report().promptVersions).toEqual(['1', '2']);
    now++;
    expect(prompts.report()).toEqual({ promptVersion: '1' });
  });
});

describe('a halted agent that keeps trying', () => {
  const TRIES = 300;
  /** The first four, then the 8th, the 16th and so on to the 256th. */
  const RECORDED = 10;

  async function halted(scope) {
    const made = await guardAtDesk();
    await made.desk.grant({ epoch: 1, halts: [scope] });
    const { lookup, refund, mail } = made.guard.tools({
      lookup: () => ({}),
      refund: () => ({}),
      mail: () => ({}),
    });
    const job = (workId, body = () => lookup({}).then(() => refund(ORDER))) =>
      made.guard.run({ input: {}, workId }, body).catch(() => {});
    async function traces() {
      await made.guard.close();
      const byId = new Map();
      for (const event of settled(made.desk.events))
        byId.set(event.trace_id, [...(byId.get(event.trace_id) ?? []), event]);
      expect([...byId.values()].flatMap(gapsOf)).toEqual([]);
      return [...byId.values()];
    }
    return { ...made, refund, mail, job, traces };
  }

  test.each(['all', 'writes'])(
    'under a halt of %s leaves a few traces of a job, and one of every job',
    async (scope) => {
      const { desk, job, traces } = await halted(scope);
      for (let tries = 0; tries < TRIES; tries++) await job('stuck');
      for (let number = 0; number < 20; number++) await job(`job-${number}`);
      await desk.grant({ epoch: 2, halts: [scope] });
      await job('stuck');
      const kept = await traces();
      expect(kept).toHaveLength(RECORDED + 20 + 1);
      expect(new Set(kept.map((events) => events.find(({ refused }) => refused).work_id)).size).toBe(21);
    },
  );

  test('still records a try that writes, or is refused something new', async () => {
    const { job, refund, mail, traces } = await halted(['refund']);
    for (let tries = 0; tries < TRIES; tries++) await job('stuck');
    await job('stuck', () => refund(ORDER).catch(() => mail({ to: 'a@example.com' })));
    await job('stuck', () => refund({ order: 'o-2' }));
    await job('stuck', async () => 'It needed no refund after all.');
    expect(await traces()).toHaveLength(RECORDED + 3);
  });

  test('outside any run leaves a few events', async () => {
    const { refund, traces } = await halted('writes');
    for (let tries = 0; tries < TRIES; tries++) await refund(ORDER).catch(() => {});
    expect(await traces()).toHaveLength(RECORDED);
  });

  test('inside one run leaves a few events, and that run replays', async () => {
    const { job, refund, traces } = await halted('writes');
    const agent = () =>
      job('stuck', async () => {
        for (let tries = 0; tries < TRIES; tries++) await refund(ORDER).catch(() => {});
      });
    await agent();
    const [recording] = await traces();
    expect(recording).toHaveLength(1 + RECORDED);
    expect((await replay({ recording }, agent)).verdict).toBe('pass');
  });
});
