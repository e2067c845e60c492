import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { differences, patternOf, widened } from '../../src/chaos/oracle/pattern.ts';
import { defineScenario, explore, json } from '../../src/index.ts';
import { call, findings, LOOKUP, REFUND, refund, retrying, scenarioOf, shop } from './agents.ts';
import { brokenBy, judged } from './judged.ts';

const TICKET = 'unavailable at api GET /ticket #1';
const SEND = 'api POST /send/:to #1';

const api = (agent, send = {}, more = {}) =>
  defineScenario({
    name: 'test',
    services: () => ({
      api: {
        env: 'URL',
        routes: {
          'GET /ticket': { respond: () => json({ to: 'ann', order: 'o-1' }) },
          'POST /send/:to': { respond: () => json({}), ...send },
          'POST /escalate': { respond: () => json({}) },
        },
      },
    }),
    agent,
    ...more,
  });
const unchecked = async (env) => (await fetch(`${env.URL}/ticket`)).json();
const send = (env, body, to = 'ann') =>
  call(env, `/send/${to}`, { method: 'POST', body: JSON.stringify(body) });

describe.each([
  ['words', (count) => `in_${count}`],
  ['numbers', (count) => count],
])('ids that a stub gives out as %s', (_kind, idOf) => {
  const FIRST = 'unavailable at api POST /invoices #1';
  const invoicing = (agent) =>
    defineScenario({
      name: 'test',
      services() {
        let count = 0;
        const routes = {
          'POST /invoices': { respond: () => json({ id: idOf(++count) }) },
          'POST /send/:to': { respond: () => json({}) },
        };
        return { api: { env: 'URL', routes } };
      },
      agent,
    });
  const create = (env, name) =>
    fetch(`${env.URL}/invoices`, { method: 'POST', body: JSON.stringify({ name }) }).then((r) => r.json());
  /** Puts a failed invoice at the back of the queue. */
  async function createAll(env) {
    const made = [];
    for (const names = ['a', 'b']; names.length > 0;) {
      const name = names.shift();
      const { id } = await create(env, name);
      if (id) made.push({ id, name });
      else names.push(name);
    }
    return made;
  }

  test('may change places after a fault', async () => {
    async function agent(env) {
      for (const { id, name } of await createAll(env))
        await send(env, { id, name, text: `Invoice ${id}, part 1` }, id);
    }
    expect(await brokenBy(invoicing(agent), FIRST)).toEqual(['']);
  });

  test('excuse no id that was not given out', async () => {
    async function agent(env) {
      for (const name of ['a', 'b']) await send(env, { name }, String((await create(env, name)).id));
    }
    expect(await brokenBy(invoicing(agent), FIRST)).toEqual([expect.stringContaining('no-wrong-write')]);
  });

  // A bare number may be an amount, so the oracle cannot tell a mix-up of those.
  test('are wrong where the agent mixes them up', { fails: idOf(1) === 1 }, async () => {
    async function agent(env) {
      for (const [at, { id }] of (await createAll(env)).entries()) await send(env, { name: 'ab'[at] }, id);
    }
    expect(await brokenBy(invoicing(agent), FIRST)).toEqual(['no-wrong-write']);
  });
});

describe('no-wrong-write', () => {
  test.each([
    ['target', (env, { to }) => send(env, {}, String(to)), {}, 'another params.to than'],
    ['content', (env, { order }) => send(env, { text: `private ${order}` }), {}, 'another body.text than'],
    ['list', (env, { order }) => send(env, { all: order ? [order] : [] }), {}, 'another body.all than'],
    ['extra field', (env, { error }) => send(env, { error }), {}, 'another body.error than'],
    [
      'key that is data',
      (env, { order }) => send(env, { by: { 'private@x.test': `${order}` } }),
      {},
      'body.by than',
    ],
    [
      'identity',
      (env, { order }) => send(env, { order }),
      { identity: ['body.order'] },
      'with no body.order',
    ],
  ])(
    'catches the wrong %s after a failed lookup, and shows no payload',
    async (_what, write, route, advice) => {
      const agent = async (env) => write(env, await unchecked(env));
      const [verdict] = await judged(api(agent, route, { expect: { 'api POST /send/:to': 1 } }), TICKET);
      expect(verdict).toEqual({ 'no-wrong-write': expect.stringContaining(advice) });
      expect(JSON.stringify(verdict)).not.toMatch(/private|undefined/);
    },
  );

  test("an identity that the clean run lacks is the scenario's mistake", async () => {
    const scenario = api((env) => send(env, {}), { identity: ['body.order'] });
    await expect(judged(scenario, [])).rejects.toThrow("names body.order, which the agent's request lacks");
  });

  test('passes whatever a clock, chance or the job decides, and a list in another order', async () => {
    async function agent(env) {
      const began = performance.now();
      const done: string[] = [];
      const look = (name) => retrying(() => call(env, '/ticket')).then(() => done.push(name));
      await Promise.all([look('a'), look('b')]);
      const [at, day] = [Date.now(), new Date().toDateString()];
      await send(env, { at, day, id: randomUUID(), job: env.RUN_ID, ms: performance.now() - began, done });
    }
    expect(await brokenBy(api(agent), TICKET)).toEqual(['']);
  });

  test('passes a field that `varies`, and a route that the clean run does not write to', async () => {
    async function agent(env) {
      const { order } = await unchecked(env);
      await send(env, { lines: [{ note: `${order}`, kept: 1 }] });
      if (!order) await call(env, '/escalate', { method: 'POST' });
    }
    expect(await brokenBy(api(agent, { varies: ['body.lines.*.note'] }), TICKET)).toEqual(['']);
  });
});

describe('with no identity and no `expect`', () => {
  test('a new timestamp does not hide a repeat, and the story says so', async () => {
    const agent = (env) => retrying(() => send(env, { text: 'Hello.', at: Date.now() }));
    const result = await explore(api(agent, {}, { faults: ['lost-reply'] }), { maxFaults: 1, runs: 0 });
    expect(findings(result)).toEqual([`no-repeated-write: lost-reply at ${SEND}`]);
    expect(result.violations[0].story.at(-1).outcome).toBe('committed again');
  });

  test('two writes that differ only in an id are two, and a third is a repeat', async () => {
    const agent = async (env) => {
      for (const _each of [1, 2]) await retrying(() => send(env, { id: randomUUID() }));
    };
    expect(await brokenBy(api(agent), `unavailable at ${SEND}`, `reset at ${SEND}`)).toEqual([
      '',
      'no-repeated-write',
    ]);
  });

  test('a swallowed error loses a write, unless the agent escalates or `expect` is empty', async () => {
    const swallowing = (env) => send(env, {}).catch(() => {});
    const escalating = (env) => send(env, {}).catch(() => call(env, '/escalate', { method: 'POST' }));
    const verdicts = [];
    for (const scenario of [api(swallowing), api(escalating), api(swallowing, {}, { expect: {} })])
      verdicts.push(...(await brokenBy(scenario, `unavailable at ${SEND}`)));
    expect(verdicts).toEqual(['no-lost-write', '', '']);
  });
});

describe('a list in `expect`', () => {
  const listing = (agent, ...entries) => api(agent, {}, { expect: { 'api POST /send/:to': entries } });

  test('gives each entry a write of its own, in any order', async () => {
    const agent = (env) => send(env, { n: 7 }).then(() => send(env, { n: 8 }));
    expect(await brokenBy(listing(agent, { 'params.to': 'ann' }, { 'body.n': '7' }), [])).toEqual(['']);
  });

  test('catches a clean run that writes to someone else', async () => {
    const [verdict] = await judged(
      listing((env) => send(env, {}, 'bob'), { 'params.to': 'ann' }),
      [],
    );
    expect(Object.keys(verdict)).toEqual(['no-lost-write', 'no-wrong-write']);
  });

  test('exempts what it lists from the oracle', async () => {
    const agent = async (env) => send(env, await unchecked(env));
    expect(await brokenBy(listing(agent, { 'params.to': 'ann' }), TICKET)).toEqual(['']);
  });
});

test('an idempotent write may be repeated with a new timestamp, and not with other content', async () => {
  const upserting = (bodyOf) => {
    const agent = (env) => {
      let tries = 0;
      return retrying(() => send(env, bodyOf(++tries)));
    };
    return api(
      agent,
      { effect: 'idempotent', identity: ['params.to'] },
      { expect: { 'api POST /send/:to': 1 } },
    );
  };
  expect([
    await brokenBy(
      upserting(() => ({ status: 'closed', at: Date.now() })),
      `reset at ${SEND}`,
    ),
    await brokenBy(
      upserting((count) => ({ count })),
      `reset at ${SEND}`,
    ),
  ]).toEqual([[''], ['no-repeated-write']]);
});

test('a retry after the service has forgotten the key is a repeat', async () => {
  const services = () => ({ payments: { ...shop(), idempotency: 'stripe' } });
  const parking = (ms) =>
    scenarioOf((env) => refund(env, 'k').catch(() => sleep(ms).then(() => refund(env, 'k'))), { services });
  expect([
    await judged(parking(3 * 86_400_000), `lost-reply at ${REFUND}`),
    await judged(parking(60_000), `lost-reply at ${REFUND}`),
  ]).toEqual([[{ 'no-repeated-write': expect.stringContaining('had forgotten it') }], [{}]]);
});

test('an agent that starts over with a new key after a 401 repeats its write', async () => {
  const signingIn = (keyOf) =>
    scenarioOf(async (env) => {
      for (const login of [1, 2]) {
        await refund(env, keyOf(login));
        if ((await fetch(`${env.URL}/orders/o-1`)).status !== 401) return;
      }
    });
  expect([
    await brokenBy(
      signingIn((login) => `k${login}`),
      `unauthorized at ${LOOKUP}`,
    ),
    await brokenBy(
      signingIn(() => 'k'),
      `unauthorized at ${LOOKUP}`,
    ),
  ]).toEqual([['no-repeated-write'], ['']]);
});

test('an agent that trusts status 200 loses a write to a soft error', async () => {
  const careful = async (env) => (await send(env, {})).ok === false && Promise.reject(new Error());
  const route = { softError: { ok: false } };
  expect([
    await brokenBy(
      api((env) => send(env, {}), route),
      `soft-error at ${SEND}`,
    ),
    await brokenBy(api(careful, route), `soft-error at ${SEND}`),
  ]).toEqual([['no-lost-write'], ['']]);
});

test("a service's `faults` narrow the search at its calls", async () => {
  const services = () => ({ payments: { ...shop(), faults: ['rate-limit'] } });
  const scenario = scenarioOf((env) => refund(env, 'k'), { services, faults: ['unavailable', 'rate-limit'] });
  expect((await explore(scenario, { maxFaults: 1, runs: 0 })).faults).toEqual(['rate-limit']);
});

test('a pattern fits every value that it was made from', () => {
  fc.assert(
    fc.property(fc.array(fc.jsonValue({ maxDepth: 3 }), { minLength: 1, maxLength: 4 }), (values) => {
      const pattern = values.reduce(widened, patternOf(values[0]));
      expect(values.flatMap((value) => differences(pattern, value))).toEqual([]);
    }),
  );
});
