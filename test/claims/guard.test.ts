import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { loadPolicy } from '../../src/config/policy-config.ts';
import { replay } from '../../src/guard/index.ts';
import { policyDigest } from '../../src/policy/policy.ts';
import { eventsIn, never } from '../guard/guarded.ts';
import { startNode } from '../support/cli.ts';
import { CHECKOUT, filesHolding, folderWith } from '../support/folder.ts';
import { PATIENCE } from '../support/server.ts';
import { endOf, openShop, replicaOf, throwing, TOOLS } from './shop.ts';

const ORDER = { order: 'o-1' };

function projectWith(tools: object) {
  return folderWith({ 'firebreak.yaml': stringify({ agents: { bot: {} }, tools }) });
}

function withoutServer(options = {}) {
  const [root, ledger] = [projectWith(TOOLS), []];
  return { root, ledger, ...replicaOf({ project: root, ...options }, ledger) };
}

describe('a claim', () => {
  test.each([
    ['throws a 400', throwing({ status: 400 }), 'sent'],
    ['throws a 429 as axios does', throwing({ response: { status: 429 } }), 'sent'],
    ['throws a 403', throwing({ statusCode: 403 }), 'sent'],
    ['finds nothing listening', throwing({ cause: { code: 'ECONNREFUSED' } }), 'sent'],
    ['returns a failure', () => ({ isError: true }), 'sent'],
    ['throws a 409', throwing({ status: 409 }), 'repeat unknown'],
    ['throws a 503', throwing({ status: 503 }), 'repeat unknown'],
    ['loses its connection', throwing({ code: 'ECONNRESET' }), 'repeat unknown'],
    ['throws anything else', throwing(), 'repeat unknown'],
    ['returns a timeout', () => ({ isError: true, message: 'Timed out.' }), 'repeat unknown'],
    ['succeeds', () => ({}), 'repeat done'],
  ])('whose tool %s decides the next try', async (_what, after, next) => {
    const { call } = withoutServer();
    await call('refund', { ...ORDER, note: 'one wording' }, { after });
    expect(await call('refund', { ...ORDER, note: 'another' }, { job: 'job-2' })).toBe(next);
  });

  test('of a stream is settled when that ends, and one that is left half read is unknown', async () => {
    const { guard } = withoutServer();
    const refund = guard.tool('refund', async function* (_args) {
      yield* [1, 2];
    });
    for await (const _ of refund({ order: 'whole' }));
    for await (const _ of refund({ order: 'half' })) break;
    expect(await endOf(refund({ order: 'whole' }).next())).toBe('repeat done');
    expect(await endOf(refund({ order: 'half' }).next())).toBe('repeat unknown');
  });

  test("stops the guard's own retry of a timeout", async () => {
    const { guard } = withoutServer();
    let tries = 0;
    const refund = guard.tool('refund', () => (tries++, never()), { timeoutMs: 1, retries: 3 });
    expect([await endOf(refund(ORDER)), tries]).toEqual(['repeat unknown', 1]);
  });

  test('under `once: job` holds within its job alone', async () => {
    const { call } = withoutServer();
    const ends = [];
    for (const job of ['a', 'a', 'b']) ends.push(await call('mail', ORDER, { job }));
    expect(ends).toEqual(['sent', 'repeat done', 'sent']);
  });

  test('lets an unknown write be sent again under the same honoured key only, and counts it once', async () => {
    const { call } = withoutServer();
    for (let tries = 0; tries < 3; tries++)
      expect(await call('keyed', ORDER, { after: throwing() })).toBe('threw');
    expect(await call('keyed', ORDER, { job: 'another' })).toBe('repeat unknown');
    expect([await call('keyed', ORDER), await call('keyed', ORDER)]).toEqual(['sent', 'repeat done']);
    expect([await call('keyed', { order: 2 }), await call('keyed', { order: 3 })]).toEqual(['sent', 'limit']);
  });

  test('that cannot be made from the arguments refuses the call, and says why', async () => {
    const { call, ledger, warnings } = withoutServer();
    expect([await call('refund', {}), await call('pay', { amount: 'all' })]).toEqual(['repeat', 'limit']);
    expect(ledger).toEqual([]);
    expect(warnings.join()).toMatch(/refund lacks an identity field.*pay has no number/);
  });

  test('adds up decimals and text, and a negative amount makes no room', async () => {
    const { call } = withoutServer();
    const ends = [];
    for (const amount of [1e9, -0.1, '0.2', 0.01]) ends.push(await call('pay', { amount }));
    expect(ends).toEqual(['limit', 'sent', 'sent', 'limit']);
  });

  test('that refused a call does so again in a replay, which claims nothing', async () => {
    const { guard, root, ledger } = withoutServer();
    const refund = guard.tool('refund', () => ledger.push('refund'));
    await refund(ORDER);
    const job = () =>
      guard.run({ input: {}, workId: 'job' }, async () => ends.push(await endOf(refund(ORDER))));
    const ends = [];
    await job();
    await guard.close();
    const run = eventsIn(root).find(({ kind }) => kind === 'run');
    const editions = readdirSync(join(root, '.firebreak/claims/bot'));
    await replay({ recording: eventsIn(root).filter(({ trace_id }) => trace_id === run.trace_id) }, job);
    expect([ends, ledger]).toEqual([['repeat done', 'repeat done'], ['refund']]);
    expect(readdirSync(join(root, '.firebreak/claims/bot'))).toEqual(editions);
  });
});

describe('with no server', () => {
  test('processes that race in one folder make each write once, and leave no raw value there', async () => {
    const root = projectWith(TOOLS);
    const agent = `
      import { createGuard } from '${CHECKOUT}/dist/src/guard/index.js';
      const refund = createGuard({ agent: 'bot' }).tool('refund', ({ order }) => console.log(order));
      console.error('ready');
      await new Promise((go) => process.stdin.resume().on('end', go));
      for (let n = 0; n < 40; n++) await refund({ order: 'order-' + n }).catch(() => {});`;
    const pods = [1, 2, 3].map(() => startNode(root, ['--input-type=module', '-e', agent]));
    await expect.poll(() => pods.every(({ output }) => output.stderr.includes('ready')), PATIENCE).toBe(true);
    for (const { child } of pods) child.stdin.end();
    const made = (await Promise.all(pods.map(({ ended }) => ended))).flatMap(
      ({ stdout }) => stdout.match(/.+/g) ?? [],
    );
    expect([made.length, new Set(made).size]).toEqual([40, 40]);
    expect(filesHolding(join(root, '.firebreak'), ['order-1'])).toEqual([]);
  });

  test('a damaged folder refuses the write, and names itself', async () => {
    const { call, root, warnings } = withoutServer();
    await call('refund', ORDER);
    writeFileSync(join(root, '.firebreak/claims/bot/9.json'), '{');
    expect(await call('refund', { order: 'o-2' })).toBe('no-lease');
    expect(warnings.at(-1)).toMatch(/claims\/bot \(a file in it is damaged\)/);
  });
});

describe('between a guard and its server', () => {
  test('a tool with neither key asks nothing', async () => {
    const { replica, link } = await openShop();
    expect([await replica().call('plain', ORDER), link.requests]).toEqual(['sent', 0]);
  });

  test('a lost reply and an outage make a write wait, and it is sent once', async () => {
    const { replica, link, ledger } = await openShop();
    const fates = ['lose-reply', 'drop', 'drop', 'drop', 'lose-reply'];
    link.claims = () => fates.shift() ?? 'pass';
    expect([await replica().call('refund', ORDER), fates, ledger]).toEqual(['sent', [], ['refund o-1']]);
  });

  test('a claim whose answer never came is let go once the server is back', async () => {
    const { replica, link, ledger, leases } = await openShop();
    const states = async () =>
      (await leases.selectFrom('claims').select('state').execute()).map(({ state }) => state);
    const fates = ['lose-reply'];
    link.claims = () => fates.shift() ?? 'drop';
    expect(await replica({ waitForLeaseMs: 0 }).call('refund', ORDER)).toBe('no-lease');
    expect([await states(), ledger]).toEqual([['sent'], []]);
    link.claims = () => 'pass';
    await expect.poll(states, PATIENCE).toEqual(['let-go']);
    expect(await replica().call('refund', ORDER)).toBe('sent');
  });

  test("the run's signal ends the wait", async () => {
    const { replica, link } = await openShop();
    const giveUp = new AbortController();
    link.claims = () => (giveUp.abort(), 'drop');
    const { call } = replica({ waitForLeaseMs: 3_600_000 });
    expect(await call('refund', ORDER, { signal: giveUp.signal })).toBe('no-lease');
  });

  test('a halt that overtakes a claim stops the write, and lets the claim go', async () => {
    const { replica, link, ledger, api } = await openShop();
    const { call } = replica();
    link.claims = async () => {
      link.claims = () => 'pass';
      await api('POST agents/bot/halt');
      await expect.poll(() => call('plain', {}), PATIENCE).toBe('halt');
      return 'pass';
    };
    expect([await call('refund', ORDER), ledger.includes('refund o-1')]).toEqual(['halt', false]);
    await api('POST agents/bot/resume');
    await expect.poll(() => call('refund', ORDER), PATIENCE).toBe('sent');
  });

  test("replicas need not have the server's pseudonym key", async () => {
    const { replica } = await openShop();
    const [one, other] = [1, 2].map(() => replica({ project: projectWith(TOOLS) }));
    expect(await one.call('refund', ORDER)).toBe('sent');
    expect(await other.call('refund', ORDER)).toMatch(/^repeat/);
  });

  test.each([
    ['`observe`', 'watched', {}],
    ['`lease: observe`', 'keyed', { lease: 'observe' }],
  ])(
    '%s refuses nothing, trips nothing, and lists what would have been refused',
    async (_how, tool, options) => {
      const { replica, api, leases, link } = await openShop();
      const { call, warnings } = replica(options);
      for (const order of ['o-1', 'o-1', 'o-2']) expect(await call(tool, { order })).toBe('sent');
      const observed = async () =>
        (await api('GET claims?reveal=true')).observed.map((one) => [one.wouldRefuse, one.args]);
      await expect.poll(observed, PATIENCE).toEqual(
        expect.arrayContaining([
          ['limit', { order: 'o-2' }],
          ['repeat', ORDER],
        ]),
      );
      expect(warnings.join()).toMatch(/`once` would have refused.*`limit` would have refused/);
      expect(await leases.selectFrom('trips').selectAll().execute()).toEqual([]);
      link.claims = () => 'drop';
      expect(await call(tool, ORDER)).toBe('sent');
      link.claims = () => 'pass';
    },
  );
});

describe('the policy', () => {
  test.each([
    [{ once: 30 }, /once.*must be `job`, or a duration/],
    [{ once: '0s' }, /once.*more than zero/],
    [{ once: '1d', effect: 'read' }, /once.*is for a write/],
    [{ limit: { calls: 5 } }, /limit\.per/],
    [{ limit: { calls: 0, per: '1m' } }, /limit\.calls.*at least 1/],
    [{ limit: { sum: 'amount', per: '1m' } }, /limit.*\{ sum, max, per \}/],
    [{ limit: { sum: 'amonut', max: 5, per: '1m' } }, /Did you mean "amount"/],
    [{ limit: { calls: 5, pre: '1m' } }, /limit/],
    [{ observe: 'limit', once: '1d' }, /observe.*does not have/],
  ])('refuses %j', (tool, message) => {
    expect(() => loadPolicy(projectWith({ refund: { args: TOOLS.plain.args, ...tool } }))).toThrow(message);
  });

  test('has the same digest with and without the keys that shape no event', () => {
    const digestOf = (keys: object) => policyDigest(loadPolicy(projectWith({ refund: keys })).config);
    const keys = {
      once: '1d',
      limit: { calls: 1, per: '1m' },
      observe: true,
      records: { a: 1 },
      reverse: { b: 2 },
    };
    expect(digestOf(keys)).toBe(digestOf({}));
  });
});
