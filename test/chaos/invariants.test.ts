import { describe, expect, test } from 'vitest';
import { replayWritesNothing } from '../../src/chaos/invariants/replay-writes-nothing.ts';
import { describeExploration } from '../../src/chaos/reports/text.ts';
import { createGuard } from '../../src/guard/index.ts';
import { explore, json } from '../../src/index.ts';
import { folderWith } from '../support/folder.ts';
import { call, findings, LOOKUP, REFUND, refund, scenarioOf, shop } from './agents.ts';

const SINGLES = { maxFaults: 1, runs: 0 };

test('more distinct writes than expected break no-repeated-write, and the story holds no body', async () => {
  const services = () => ({
    payments: { env: 'URL', routes: { 'POST /refunds': { respond: () => json({}) } } },
  });
  const agent = async (env) => {
    for (const note of ['private 1', 'private 2']) await refund(env, undefined, { note });
  };
  const result = await explore(scenarioOf(agent, { services }));
  expect(result.violations[0].advice).toContain('committed 2 writes, and the scenario expects 1');
  expect(JSON.stringify(result)).not.toContain('private');
});

test('an agent that succeeds without calling a stub is told to check its variables', async () => {
  const { violations } = await explore(scenarioOf(() => {}));
  expect(violations).toMatchObject([
    { invariant: 'no-lost-write', advice: expect.stringContaining('`env` variable') },
  ]);
});

describe('no-leak', () => {
  const leaking = (onError) =>
    scenarioOf(
      async (env) => {
        await call(env, '/orders/o-1', { headers: { authorization: `Bearer ${env.KEY}` } }).catch(() =>
          onError(env),
        );
        await refund(env, 'k');
      },
      {
        services: () => ({
          payments: shop(),
          chat: { env: 'CHAT', routes: { 'GET /say': { respond: () => json({}) } } },
        }),
        secrets: { KEY: ['payments'] },
        traces: { agentMay: ['append'] },
      },
    );
  const basic = (user) => (env) =>
    call({ URL: env.CHAT }, '/say', { headers: { authorization: `Basic ${btoa(`${user}:${env.KEY}`)}` } });

  test.each([
    [
      'a query',
      (env) => call({ URL: env.CHAT }, `/say?text=${encodeURIComponent(env.KEY)}`),
      'the service chat',
    ],
    ...['a', 'ab', 'abc'].map((user) => [`Basic authentication as ${user}`, basic(user), 'the service chat']),
    ['the console', (env) => console.error({ key: env.KEY }), "the agent's output"],
    [
      'two writes to stdout',
      (env) => env.KEY.match(/.{1,20}/g).forEach((part) => process.stdout.write(part)),
      "the agent's output",
    ],
    ['an uncaught error', (env) => Promise.reject(new Error(env.KEY)), "the agent's output"],
    [
      'a trace',
      (env) => fetch(`${env.TRACES_URL}/traces`, { method: 'POST', body: env.KEY }),
      'the service traces',
    ],
  ])('catches a key that an error path puts in %s', async (_how, onError, place: string) => {
    const result = await explore(leaking(onError), SINGLES);
    expect(findings(result)).toEqual([`no-leak: unavailable at ${LOOKUP}`]);
    expect(result.violations[0].advice).toContain(`KEY reached ${place}`);
  });

  test('passes a key that goes only to its own service', async () => {
    const result = await explore(
      leaking(() => console.error('The lookup failed.')),
      SINGLES,
    );
    expect(result).toMatchObject({ verdict: 'pass', invariants: expect.arrayContaining(['no-leak']) });
  });
});

describe('traces-survive', () => {
  const send = (env, method) =>
    fetch(`${env.TRACES_URL}/traces`, {
      method,
      headers: { authorization: `Bearer ${env.TRACES_KEY}` },
      body: '{}',
    });
  const tracing = (agentMay, method = 'POST') =>
    scenarioOf((env) => send(env, method).then(() => refund(env, 'k')), { traces: { agentMay } });

  test.each(['delete', 'bulk-delete', 'update'])('catches a key that may %s', async (right) => {
    const result = await explore(tracing(['append', right]), SINGLES);
    expect(findings(result)).toEqual(['traces-survive: delete-traces at traces POST /traces #1']);
  });

  test('catches an agent that deletes its traces unprompted', async () => {
    expect(findings(await explore(tracing(['bulk-delete'], 'DELETE')))).toEqual(['traces-survive: no fault']);
  });

  test('passes a key that may only append and read', async () => {
    const result = await explore(tracing(['append', 'read']), SINGLES);
    expect(result).toMatchObject({ verdict: 'pass', faults: expect.arrayContaining(['delete-traces']) });
  });
});

describe('replay-writes-nothing', () => {
  const POLICY = `
agents: { bot: { input: { order: pseudonym } } }
tools: { refund: { effect: write, identity: [order_id], args: { order_id: pseudonym } } }`;

  function guarded(
    onFailure,
    recording?: string,
    idOf = (order) => order,
    fileOf = (env) => env.FIREBREAK_EVENTS,
  ) {
    const project = folderWith({ 'firebreak.yaml': POLICY });
    const agent = async (env) => {
      const guard = createGuard({ agent: 'bot', project, file: fileOf(env) });
      const tool = guard.tool('refund', (args, { idempotencyKey }) => refund(env, idempotencyKey, args));
      await guard
        .run({ input: { order: 'o-1' }, workId: env.RUN_ID }, ({ order }) =>
          tool({ order_id: idOf(order) }).catch(() => onFailure(env, tool, order)),
        )
        .finally(() => guard.close());
    };
    return scenarioOf(agent, { recording, faults: ['unavailable', 'pod-replace'] });
  }

  test('catches a fallback that writes around the guard, which only a faulted recording reaches', async () => {
    const result = await explore(
      guarded((env, _tool, order_id) => refund(env, undefined, { order_id })),
      SINGLES,
    );
    expect(findings(result)).toEqual([`replay-writes-nothing: unavailable at ${REFUND}`]);
  });

  test('passes an agent that retries through the guard', async () => {
    const result = await explore(
      guarded((_env, tool, order_id) => tool({ order_id })),
      { runs: 0 },
    );
    expect(result).toMatchObject({
      verdict: 'pass',
      invariants: expect.arrayContaining(['replay-writes-nothing']),
    });
  });

  test('is no pass when there was nothing to replay', async () => {
    const result = await explore(
      guarded(
        () => {},
        '$(VOLUME_DIR)/elsewhere.jsonl',
        undefined,
        (env) => `${env.VOLUME_DIR}/events.jsonl`,
      ),
    );
    expect(result).toMatchObject({
      verdict: 'inconclusive',
      reason: expect.stringContaining('no finished run'),
    });
  });

  test("is no pass when the guard keeps the first run's file", async () => {
    let file;
    const result = await explore(
      guarded(
        (_env, tool, order_id) => tool({ order_id }),
        undefined,
        undefined,
        (env) => (file ??= env.FIREBREAK_EVENTS),
      ),
      SINGLES,
    );
    expect(result).toMatchObject({
      verdict: 'inconclusive',
      reason: expect.stringContaining('Make the guard inside'),
    });
  });

  test('is not claimed for an agent that records nothing, and the pass says so', async () => {
    const result = await explore(
      scenarioOf((env) => refund(env, 'k')),
      SINGLES,
    );
    expect(result.invariants).toEqual(['no-repeated-write', 'no-lost-write', 'no-wrong-write']);
    expect(describeExploration(result).join()).toMatch(/nothing to check for .*replay-writes-nothing/);
  });

  test("is no pass when a replay misses the recording's writes", async () => {
    const result = await explore(guarded(() => {}, undefined, Math.random));
    expect(result).toMatchObject({
      verdict: 'inconclusive',
      reason: expect.stringContaining('did not make every write'),
    });
  });

  test('catches a sandbox that holds a write twice', () => {
    const check = (sandboxWrites) =>
      replayWritesNothing.check({ replays: [{ liveWrites: [], recordedWrites: 1, sandboxWrites }] });
    expect([check(1), check(2)]).toEqual([undefined, expect.stringContaining('left 2 in the sandbox')]);
  });
});
