import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { replay } from '../../src/guard/index.ts';
import { filesHolding, folderWith } from '../support/folder.ts';
import { CONFIG, JOB, never, newGuard } from './guarded.ts';

/**
 * Captures one run of `body`, which is given guarded versions of `tools`. `agent` runs it again, or another
 * body in its place. The tools' calls so far are forgotten, so any that they have later went live.
 */
async function capture(tools, body, options = {}) {
  const { guard, root, recorded } = newGuard();
  const live = Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, vi.fn(tool)]));
  const guarded = guard.tools(live, options);
  const agent = (run = body) => guard.run({ ...JOB, promptVersion: '12' }, (input) => run(guarded, input));
  await agent().catch(() => {});
  const recording = await recorded();
  for (const tool of Object.values(live)) tool.mockClear();
  const liveCalls = () => Object.values(live).flatMap((tool) => tool.mock.calls.map(([args]) => args));
  return { guard, root, agent, recording, live, liveCalls, sandbox: join(root, 'sandbox') };
}

const outline = (events) =>
  events.map(({ name, code, retry_count, args, result }) => ({ name, code, retry_count, args, result }));
const RETRIED = { lookup: { timeoutMs: 5, retries: 1 } };
const lookUpTicket = ({ lookup }, { ticket }) => lookup({ id: ticket });

test('a lookup that timed out once replays with the same events and result, a new trace id and no live call', async () => {
  const lookup = vi.fn().mockImplementationOnce(never).mockResolvedValue({ days: 30, note: 'private' });
  const { root, agent, recording, liveCalls } = await capture({ lookup }, lookUpTicket, RETRIED);
  expect(recording.map(({ code }) => code)).toEqual(['ok', 'timeout', 'ok']);
  expect(filesHolding(join(root, '.firebreak'), ['ticket-1', 'private', 'job-1'])).toEqual([]);

  let output;
  const result = await replay({ recording }, async () => (output = await agent()));
  expect(result).toMatchObject({ verdict: 'pass', isolation: 'none', pinned: { promptVersion: '12' } });
  expect(output).toEqual({ days: 30 });
  expect(outline(result.events)).toEqual(outline(recording));
  expect(result.traceId).not.toBe(recording[0].trace_id);
  expect(result.caveats).toContain('Results of lookup lack what the policy drops.');
  expect(liveCalls()).toEqual([]);
});

test('two timeouts replay as a run that failed', async () => {
  const { agent, recording } = await capture({ lookup: never }, lookUpTicket, RETRIED);
  const { verdict, events } = await replay({ recording }, agent);
  expect([verdict, ...events.map(({ code }) => code)]).toEqual(['pass', 'failed', 'timeout', 'timeout']);
});

test('the agent is handed the recorded prompt version, whichever it would load today', async () => {
  const { guard, recording } = await capture({}, async () => {});
  const body = vi.fn(async () => {});
  await replay({ recording }, () => guard.run({ ...JOB, promptVersion: '13' }, body));
  expect(body).toHaveBeenCalledWith(expect.anything(), expect.objectContaining({ promptVersion: '12' }));
});

describe('a call gets its own result', () => {
  const byPage = ({ page }) => ({ days: page });

  test('when it is made three times, with three results', async () => {
    let days = 0;
    let seen: unknown[] = [];
    const { agent, recording } = await capture({ lookup: () => ({ days: ++days }) }, async ({ lookup }) => {
      seen = [await lookup({ id: 'a' }), await lookup({ id: 'a' }), await lookup({ id: 'a' })];
    });
    seen = [];
    expect((await replay({ recording }, agent)).verdict).toBe('pass');
    expect(seen).toEqual([{ days: 1 }, { days: 2 }, { days: 3 }]);
  });

  test('when calls that ran side by side come in the other order', async () => {
    let seen;
    const together = (pages) => async (tools) => {
      seen = await Promise.all(pages.map((page) => tools.lookup({ page })));
    };
    const { agent, recording } = await capture({ lookup: byPage }, together([1, 2]));
    expect((await replay({ recording }, () => agent(together([2, 1])))).verdict).toBe('pass');
    expect(seen).toEqual([{ days: 2 }, { days: 1 }]);
  });

  test('when its keys are in another order, or an id is now a number', async () => {
    const { agent, recording } = await capture({ lookup: byPage }, ({ lookup }) =>
      lookup({ id: '7', page: 1 }),
    );
    const result = await replay({ recording }, () => agent(({ lookup }) => lookup({ page: 1, id: 7 })));
    expect(result.verdict).toBe('pass');
  });

  test('when it takes the result of another, validates an e-mail address and takes prose', async () => {
    const Mail = z.object({ to: z.email(), body: z.string().min(10) });
    const tools = { lookup: () => ({ customer: 'ann@example.com', order: 'o-9' }), mail: () => 'Sent.' };
    const { agent, recording, sandbox, liveCalls } = await capture(
      tools,
      async ({ lookup, mail }, { ticket }) => {
        const { order } = await lookup({ id: ticket });
        const { customer } = await lookup({ id: order });
        await mail(Mail.parse({ to: customer, body: `Dear ${customer}, order ${order} is on its way.` }));
      },
    );
    const result = await replay({ recording, sandbox }, agent);
    expect(result).toMatchObject({ verdict: 'pass', sandboxWrites: 1 });
    expect(outline(result.events)).toEqual(outline(recording));
    expect(liveCalls()).toEqual([]);
  });

  test('when it reported a failure in its text', async () => {
    let answer;
    const { agent, recording, sandbox } = await capture(
      { mail: () => 'Error: ann is unknown' },
      async ({ mail }) => {
        answer = await mail({ to: 'ann@example.com' });
      },
    );
    expect(await replay({ recording, sandbox }, agent)).toMatchObject({ verdict: 'pass', sandboxWrites: 0 });
    expect(answer).toBe('Error (recorded failure)');
  });
});

describe('a replay diverges', () => {
  const inTurn = (pages) => async (tools) => {
    for (const page of pages) await tools.lookup({ page }).catch(() => {});
  };

  test('on a call for another document, which does not go live', async () => {
    const { agent, recording, liveCalls } = await capture({ lookup: () => ({}) }, lookUpTicket);
    const result = await replay({ recording }, () => agent(({ lookup }) => lookup({ id: 'another' })));
    expect(result).toMatchObject({
      verdict: 'fail',
      divergence: {
        replayed: expect.stringContaining('refused (replay-miss)'),
        fields: [{ path: 'args.id' }],
      },
    });
    expect(JSON.stringify(result)).not.toContain('another');
    expect(liveCalls()).toEqual([]);
  });

  test.each([
    ['calls that ran in turn change places', [2, 1]],
    ['a call is left out', [1]],
    ['a call is added, and its error swallowed', [1, 2, 2]],
  ])('when %s', async (_what, pages) => {
    const { agent, recording } = await capture({ lookup: () => ({}) }, inTurn([1, 2]));
    expect((await replay({ recording }, () => agent(inTurn(pages)))).verdict).toBe('fail');
  });

  test('when the same calls end in another result', async () => {
    const { agent, recording } = await capture({}, async () => ({ days: 1 }));
    const { divergence } = await replay({ recording }, () => agent(async () => ({ days: 2 })));
    expect(divergence?.fields).toEqual([{ path: 'result.days', recorded: '1', replayed: '2' }]);
  });

  test('without blame if the recording lacks a field, which is named', async () => {
    const { agent, recording } = await capture({ lookup: () => ({ days: 400 }) }, async ({ lookup }) => ({
      days: (await lookup({})).days > 365 ? 1 : 0,
    }));
    expect(await replay({ recording }, agent)).toMatchObject({
      verdict: 'inconclusive',
      obstacles: ['lookup: result.days broke its type and was dropped.'],
    });
  });
});

describe('writes', () => {
  const refunding = ({ refund }, { ticket }) => refund({ order: ticket }).catch(() => {});

  test('are refused, and reported although the agent swallows the error', async () => {
    const { agent, recording, liveCalls } = await capture({ refund: () => {} }, refunding);
    expect(await replay({ recording }, agent)).toMatchObject({ verdict: 'fail', refusedWrites: ['refund'] });
    expect(liveCalls()).toEqual([]);
  });

  test('are refused when a queue has lost the context of the run', async () => {
    const { agent, recording, liveCalls } = await capture({ refund: () => {} }, refunding);
    const queue: (() => void)[] = [];
    const worker = setInterval(() => queue.shift()?.(), 1);
    const queued = (tools, input) => new Promise((done) => queue.push(() => done(refunding(tools, input))));
    const result = await replay({ recording }, () => agent(queued));
    clearInterval(worker);
    expect([result.refusedWrites, liveCalls()]).toEqual([['refund'], []]);
  });

  test('land once in a sandbox, however often it is replayed, and apart from other recordings', async () => {
    const [one, other] = [
      await capture({ refund: () => {} }, refunding),
      await capture({ refund: () => {} }, refunding),
    ];
    const { sandbox } = one;
    const results = await Promise.all(
      [one, one, other, one].map(({ recording, agent }) => replay({ recording, sandbox }, agent)),
    );
    expect(results.map(({ verdict, sandboxWrites }) => `${verdict} ${sandboxWrites}`)).toEqual(
      Array(4).fill('pass 1'),
    );
    expect(readdirSync(sandbox)).toHaveLength(2);
    expect([...one.liveCalls(), ...other.liveCalls()]).toEqual([]);
  });

  test('of a live run beside a replay go through', async () => {
    const { agent, recording, liveCalls, guard } = await capture({ refund: () => {} }, refunding);
    await Promise.all([replay({ recording }, agent), agent()]);
    await guard.close();
    expect(liveCalls()).toEqual([{ order: 'ticket-1' }]);
  });
});

describe('live reads', () => {
  const chained = async ({ lookup }, { ticket }) => lookup({ id: (await lookup({ id: ticket })).order });
  const tools = { lookup: () => ({ days: 30, order: 'o-9' }), refund: () => {} };

  test("ask today's tools with the real values, and report what changed", async () => {
    const { agent, recording, live, liveCalls } = await capture(tools, chained);
    expect((await replay({ recording, liveReads: true }, agent)).verdict).toBe('pass');
    expect(liveCalls()).toEqual([{ id: 'ticket-1' }, { id: 'o-9' }]);

    live.lookup.mockReturnValueOnce({ days: 31, order: 'o-9' });
    expect(await replay({ recording, liveReads: true }, agent)).toMatchObject({
      verdict: 'fail',
      divergence: undefined,
      liveReads: [{ outcome: 'changed', today: expect.stringContaining('"days":31') }, { outcome: 'same' }],
    });
  });

  test('never send a stand-in to a real tool', async () => {
    const { guard, recording } = await capture(tools, lookUpTicket);
    const live = vi.fn();
    const agent = () =>
      guard.run({ input: {} }, (input) => lookUpTicket(guard.tools({ lookup: live }), input));
    expect(await replay({ recording, liveReads: true }, agent)).toMatchObject({
      verdict: 'inconclusive',
      liveReads: [{ outcome: 'not-asked', because: expect.stringContaining('args.id') }],
    });
    expect(live).not.toHaveBeenCalled();
  });

  test('still refuse a write, even from inside a read', async () => {
    const { guard, recording, live } = await capture(tools, lookUpTicket);
    const lookup = () => guard.tool('refund', live.refund)({ order: 'o-9' });
    const agent = () => guard.run(JOB, (input) => lookUpTicket(guard.tools({ lookup }), input));
    const result = await replay({ recording, liveReads: true }, agent);
    expect(result).toMatchObject({ verdict: 'fail', refusedWrites: ['refund'] });
    expect(live.refund).not.toHaveBeenCalled();
  });
});

test('a recording replays after its key was rotated, and is inconclusive once that key is gone', async () => {
  function agentWith(...keys) {
    const config = `${CONFIG}pseudonymKeys: ${JSON.stringify(keys.map((file) => ({ file })))}`;
    const files = { 'firebreak.yaml': config, old: 'a'.repeat(32), new: 'b'.repeat(32) };
    const { guard, recorded } = newGuard({}, folderWith(files));
    return {
      recorded,
      agent: () => guard.run(JOB, () => guard.tool('lookup', () => ({}))({ id: 'constant' })),
    };
  }
  const { agent, recorded } = agentWith('old');
  await agent();
  const recording = await recorded();
  expect((await replay({ recording }, agentWith('new', 'old').agent)).verdict).toBe('pass');
  expect(await replay({ recording }, agentWith('new').agent)).toMatchObject({
    verdict: 'inconclusive',
    obstacles: [expect.stringContaining('a pseudonym key that the agent lacks')],
  });
});

test('a recording must be one trace, and an agent that makes no guarded call proves nothing', async () => {
  const { recording } = await capture({}, async () => {});
  await expect(replay({ recording: [] }, () => {})).rejects.toThrow('holds 0 traces');
  expect((await replay({ recording }, () => {})).verdict).toBe('inconclusive');
});

test('a prompt version that was stored as a pseudonym comes back only to an agent that has it', async () => {
  const { guard, recorded } = newGuard();
  const seen = [];
  const agent = (version) =>
    guard.run({ ...JOB, promptVersion: version }, async (_input, { promptVersion }) => {
      seen.push(promptVersion);
    });
  await agent('support-v3');
  const recording = await recorded();
  await replay({ recording }, () => agent('support-v3'));
  const { caveats } = await replay({ recording }, () => agent('support-v4'));
  expect(seen).toEqual(['support-v3', 'support-v3', recording[0].prompt_version]);
  expect(caveats).toContainEqual(expect.stringContaining('prompt version was stored as a pseudonym'));
});
