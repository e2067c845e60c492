import { randomBytes, randomUUID } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { createServer, get, request as httpRequest } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openaiRefund } from '../../scenarios/openai-refund.scenario.ts';
import { withRunner } from '../../src/chaos/runners/index.ts';
import { defineScenario, explore } from '../../src/index.ts';
import { listen } from '../../src/pods/listen.ts';
import { findings, LOOKUP, lookup, REFUND, refund, retrying, scenarioOf, shop } from './agents.ts';

const once = (scenario, schedule = []) => explore(scenario, { saved: [schedule], savedOnly: true });

describe.each(['fetch', 'msw', 'nock'] as const)('over %s', (transport) => {
  test('a key made from the tool call id is caught, and shrunk to one lost reply', async () => {
    const result = await explore(openaiRefund('call', transport));
    expect(findings(result)).toEqual([`no-repeated-write: lost-reply at ${REFUND}`]);
  });

  test("a key made from the order passes, and the agent's own timeouts end each held call", async () => {
    const result = await explore(openaiRefund('order', transport), { maxFaults: 1, runs: 10 });
    expect(result).toMatchObject({ verdict: 'pass', isolation: 'sockets', held: { closed: 0 } });
    expect(result.held.left).toBeGreaterThan(3);
  });

  test('time does not jump while a reply is on its way', async () => {
    const waits = new Set();
    const agent = async (env) => {
      const began = Date.now();
      for (let calls = 0; calls < 10; calls++) await lookup(env);
      waits.add(Date.now() - began);
      await refund(env);
    };
    await explore(scenarioOf(agent, { transport }), { maxFaults: 0, runs: 0 });
    expect([...waits]).toEqual([0]);
  });

  test('a call to an origin with no stub is a mistake, though the agent swallows it, and is never sent', async () => {
    const { origin, requests } = await realServer();
    const searching = explore(scenarioOf(() => fetch(`${origin}/a.json`).catch(() => {}), { transport }));
    await expect(searching).rejects.toThrow(`Give a service \`origin: '${origin}'\``);
    expect(requests).toEqual([]);
  });

  test('a service can stand at the origin that the agent has built in', async () => {
    const origin = 'https://payments.invalid';
    const services = () => ({ payments: { ...shop(), env: undefined, origin } });
    expect((await once(scenarioOf(() => refund({ URL: origin }), { services, transport }))).verdict).toBe(
      'pass',
    );
  });
});

async function realServer() {
  const requests = [];
  const server = createServer((request, response) => response.end(String(requests.push(request.url))));
  onTestFinished(() => void server.close());
  return { origin: `http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`, requests };
}

test('a client that goes round `fetch` and node:http finds its socket blocked', async () => {
  const { origin, requests } = await realServer();
  const overHttp = () => new Promise((resolve) => get(origin, resolve).on('error', resolve));
  const overTcp = () => new Promise((resolve) => connect(new URL(origin).port).on('error', resolve));
  await expect(explore(scenarioOf(overHttp))).rejects.toThrow('which has no stub');
  await expect(explore(scenarioOf(overTcp))).rejects.toThrow('opened a socket, which was blocked');
  expect(requests).toEqual([]);
  expect(await (await fetch(origin)).text()).toBe('1');
});

test.each(['msw', 'nock'])('a client built on node:http is carried over %s', async (transport) => {
  const send = (env) =>
    new Promise((resolve, reject) =>
      httpRequest(`${env.URL}/refunds`, { method: 'POST' }, (reply) => reply.resume().on('end', resolve))
        .on('error', reject)
        .end('{"order_id":"o-1"}'),
    );
  const scenario = scenarioOf((env) => retrying(() => send(env)), {
    transport,
    faults: ['timeout', 'reset'],
  });
  expect(findings(await explore(scenario))).toEqual([`no-repeated-write: reset at ${REFUND}`]);
});

describe.each(['msw', 'nock'])('over %s, the timeout of a node:http client', (transport) => {
  test.each([
    ['in its options', { timeout: 60_000 }, () => {}],
    ['on its request', {}, (request) => request.setTimeout(60_000)],
    [
      'on its socket',
      {},
      (request) => request.on('socket', (socket) => socket.setTimeout(60_000, () => request.emit('timeout'))),
    ],
  ])('%s fires on virtual time, and only for a call that is held', async (_where, options, limit) => {
    const waits = [];
    const send = (env) =>
      new Promise((resolve) => {
        const began = Date.now();
        const request = httpRequest(`${env.URL}/refunds`, { method: 'POST', ...options }, (reply) =>
          reply.resume().on('end', resolve),
        );
        request.once('timeout', () => request.destroy(new Error(String(waits.push(Date.now() - began)))));
        limit(request);
        request.on('error', () => resolve(waits.length > 0 && send(env))).end('{"order_id":"o-1"}');
      });
    const scenario = scenarioOf((env) => send(env).then(() => sleep(120_000)), { transport });
    const result = await once(scenario, [{ fault: 'lost-reply', site: REFUND }]);
    expect([result.verdict, result.held, waits]).toEqual(['fail', { left: 1, closed: 0 }, [60_000]]);
  });
});

test('a saved schedule gives the same history 100 times in 100', async () => {
  const agent = (env) =>
    retrying(async () => {
      await sleep(Math.random() * 1000);
      const bytes = Buffer.from(crypto.getRandomValues(new Uint8Array(8))).toString('hex');
      const ids = [
        randomUUID(),
        crypto.randomUUID(),
        randomBytes(8).toString('hex'),
        bytes,
        Date.now(),
        performance.now(),
      ];
      await Promise.all([lookup(env), refund(env, ids.join())]);
    });
  const schedule = [
    { fault: 'lost-reply', site: REFUND },
    { fault: 'second-replica', site: 'payments POST /refunds #2' },
    { fault: 'pod-replace', site: 'end' },
  ];
  const histories = [];
  for (let search = 0; search < 2; search++) {
    await withRunner(scenarioOf(agent), {}, async (runner) => {
      for (let run = 0; run < 50; run++) histories.push(await runner.history(schedule));
    });
  }
  expect(new Set(histories.map((history) => JSON.stringify(history))).size).toBe(1);
  expect(histories[0].fired).toEqual(schedule);
  expect(new Set(histories[0].calls.flatMap((call) => call.idempotencyKey ?? [])).size).toBe(4);
});

test('bytes that are long enough to be a key are never predictable', async () => {
  const keys = new Set();
  await explore(
    scenarioOf((env) => refund(env, 'k').then(() => void keys.add(randomBytes(32).toString('hex')))),
    { maxFaults: 0, runs: 0 },
  );
  expect(keys.size).toBe(2);
});

test('time waits for files and for Web Crypto', async () => {
  const agent = async (env) => {
    const deadline = AbortSignal.timeout(1);
    await writeFile(join(env.EMPTY_DIR, 'a'), Buffer.alloc(4_000_000));
    await crypto.subtle.digest('SHA-256', await readFile(join(env.EMPTY_DIR, 'a')));
    deadline.throwIfAborted();
    await refund(env);
  };
  expect((await explore(scenarioOf(agent), { saved: [[]], savedOnly: true })).verdict).toBe('pass');
});

test('time waits for any chain of promises, ticks and immediates, however many timers came before', async () => {
  const hops = [process.nextTick.bind(process), queueMicrotask, setImmediate];
  const jumps = [];
  const agent = async (env) => {
    for (let length = 1; length <= 40; length++) {
      const began = Date.now();
      const nap = sleep(1000);
      for (let hop = 0; hop < length; hop++)
        await new Promise((next) => hops[hop % (1 + (length % 3))](next));
      jumps.push(Date.now() - began);
      await nap;
    }
    await refund(env, 'k');
  };
  await explore(scenarioOf(agent, { faults: ['unavailable'] }), { runs: 0 });
  expect(new Set(jumps)).toEqual(new Set([0]));
});

test('a killed function runs no further, not even its timers or its `finally`', async () => {
  const steps = [];
  let lives = 0;
  const agent = async (env) => {
    const life = ++lives;
    setTimeout(() => steps.push(`timer ${life}`), 1000);
    await lookup(env).finally(() => steps.push(`finally ${life}`));
    await sleep(60_000);
    await refund(env);
  };
  await once(scenarioOf(agent), [{ fault: 'pod-replace', site: LOOKUP, when: 'before-commit' }]);
  // Later lives are the oracle's clean runs.
  expect(steps.filter((step) => /[12]$/.test(step))).toEqual(['finally 2', 'timer 2']);
});

test('a frozen function is thawed when the second replica waits for its lock', async () => {
  let isLocked = false;
  const agent = async (env) => {
    const isTaken = () => isLocked;
    while (isTaken()) await sleep(10_000);
    isLocked = true;
    await refund(env, 'k').finally(() => (isLocked = false));
  };
  expect((await once(scenarioOf(agent), [{ fault: 'second-replica', site: REFUND }])).verdict).toBe('pass');
});

test.each([
  ['never settles', () => new Promise(() => {}), /did not finish within 300 ms with no fault/, '300ms'],
  [
    'polls for ever',
    () => new Promise(() => setInterval(() => {}, 10)),
    /did not finish within 300 ms/,
    '300ms',
  ],
  [
    'retries for ever',
    async (env) => {
      for (;;) await lookup(env);
    },
    /more than 1000 calls/,
  ],
  [
    'throws',
    () => JSON.parse('private'),
    /throws SyntaxError at test\/chaos\/in-process\.test\.ts:\d+ with no fault/,
  ],
  [
    'throws in a timer',
    () => new Promise(() => setTimeout(() => JSON.parse('private'), 5)),
    /throws SyntaxError/,
  ],
  [
    'leaves a rejection unhandled',
    () => new Promise(() => void Promise.reject(new RangeError('private'))),
    /throws RangeError/,
  ],
  [
    'returns with a rejection unhandled',
    (env) => refund(env).then(() => void Promise.reject(new RangeError('private'))),
    /throws RangeError/,
  ],
  ['exits', () => process.exit(7), /exits 7 with no fault/],
])(
  'an agent that %s is inconclusive, and the result says why',
  async (_what, agent, reason, timeout?: string) => {
    const result = await explore(scenarioOf(agent, { timeout }));
    expect(result).toMatchObject({ verdict: 'inconclusive', runs: 1, reason: expect.stringMatching(reason) });
    expect(JSON.stringify(result)).not.toContain('private');
  },
);

const globals = () => [
  fetch,
  setTimeout,
  Date,
  Math.random,
  randomUUID,
  sleep,
  console.log,
  Reflect.get(process, 'exit'),
];

test('searches in one process take turns, and leave it as they found it', async () => {
  const before = globals();
  const results = await Promise.all(
    [undefined, 'k'].map((key) =>
      explore(
        scenarioOf((env) => refund(env, key)),
        { runs: 0 },
      ),
    ),
  );
  expect(results.map(({ verdict }) => verdict)).toEqual(['fail', 'pass']);
  expect(globals()).toEqual(before);
});

test("under the user's own fake timers, a search says what to do", async () => {
  const before = fetch;
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  await expect(explore(scenarioOf(refund))).rejects.toThrow('Call vi.useRealTimers() first');
  expect(fetch).toBe(before);
});

test.each([
  [{ faults: ['lost-repy'] }, 'Did you mean "lost-reply"?'],
  [{ faults: ['halt'] }, 'needs the scenario to have a `halt` key'],
  [{ expect: { 'payments POST /refund': 1 } }, 'Did you mean "payments POST /refunds"?'],
  [{ holdfor: '1s' }, 'Did you mean "holdFor"?'],
  [{ secrets: { KEY: ['payment'] } }, 'Did you mean "payments"?'],
  [{ services: { payments: shop() } }, 'scenario.services must be a function'],
])('defineScenario refuses %j', (more, message) => {
  expect(() =>
    defineScenario({ name: 'a', services: () => ({ payments: shop() }), agent: refund, ...more }),
  ).toThrow(message);
});
