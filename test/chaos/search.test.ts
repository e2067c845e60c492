import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeExploration } from '../../src/chaos/reports/text.ts';
import { withRunner } from '../../src/chaos/runners/index.ts';
import { describeSchedule } from '../../src/chaos/schedule.ts';
import { Checkpoint } from '../../src/chaos/search/checkpoint.ts';
import { Search } from '../../src/chaos/search/search.ts';
import { explore } from '../../src/index.ts';
import { runsCosting } from '../support/properties.ts';
import { call, findings, LOOKUP, lookup, REFUND, refund, retrying, scenarioOf } from './agents.ts';

const careful = async (env) => {
  await retrying(() => lookup(env));
  await retrying(() => refund(env, 'k'));
};

/** Refunds twice once `limit` of its four lookups have failed. */
const brittle = (limit) =>
  scenarioOf(
    async (env) => {
      let failures = 0;
      for (const order of ['a', 'b', 'c', 'd']) await call(env, `/orders/${order}`).catch(() => failures++);
      await refund(env);
      if (failures >= limit) await refund(env);
    },
    { faults: ['unavailable', 'timeout'] },
  );

/** Searches, and lists the schedules that were run. `before` is called ahead of each run. */
async function watched(scenario, options, before = (_runs) => {}) {
  const schedules = [];
  const result = await withRunner(scenario, {}, (runner) => {
    const run = (schedule, pace) => {
      before(schedules.push(describeSchedule(schedule)));
      return runner.run(schedule, pace);
    };
    return new Search({ ...runner, run }, options).perform();
  });
  return { result, schedules };
}

test('it runs saved schedules, clean runs, singles, then pairs with the sites that a fault opened, writes first', async () => {
  const saved = [[{ fault: 'reset', site: REFUND }]];
  const { schedules } = await watched(scenarioOf(careful, { faults: ['unavailable'] }), { saved, runs: 0 });
  expect(schedules.map((text) => text.replaceAll(/unavailable at payments | \/\S+/g, ''))).toEqual([
    'reset at payments POST #1',
    'no fault',
    'no fault',
    'POST #1',
    'GET #1',
    'POST #1, POST #2',
    'GET #1, GET #2',
    'GET #1, POST #1',
  ]);
});

test('shards run each schedule exactly once between them', async () => {
  const scenario = scenarioOf(careful, { faults: ['timeout', 'lost-reply', 'pod-replace'] });
  const faulted = async (shard?) =>
    (await watched(scenario, { shard, runs: 0 })).schedules.filter((text) => text !== 'no fault');
  const whole = (await faulted()).toSorted((a, b) => a.localeCompare(b));
  const property = fc.asyncProperty(fc.integer({ min: 2, max: 12 }), async (count) => {
    const parts = [];
    for (let index = 1; index <= count; index++) parts.push(...(await faulted({ index, count })));
    expect(parts.toSorted((a, b) => a.localeCompare(b))).toEqual(whole);
  });
  await fc.assert(property, { numRuns: runsCosting(20) });
});

test("a shard shrinks a pair whose second fault alone was another shard's to find", async () => {
  const scenario = scenarioOf((env) => retrying(() => lookup(env)).then(() => retrying(() => refund(env))), {
    faults: ['unavailable', 'lost-reply'],
  });
  const { result, schedules } = await watched(scenario, { shard: { index: 2, count: 3 } });
  expect(schedules[2]).toBe(`unavailable at ${LOOKUP}`);
  expect(findings(result)).toEqual([`no-repeated-write: lost-reply at ${REFUND}`]);
});

test.each([1, 2, 3, 4, 5])(
  'fast-check finds a failure past the exhaustive bound, and shrinks it (seed %i)',
  async (seed) => {
    expect((await explore(brittle(3), { runs: 0 })).verdict).toBe('pass');
    const { violations } = await explore(brittle(3), { seed });
    expect(violations.map(({ schedule }) => schedule.length)).toEqual([3]);
  },
);

test('one seed draws the same schedules again, and another seed draws others', async () => {
  const drawn = async (seed) =>
    (await watched(scenarioOf(careful), { maxFaults: 0, runs: 20, seed })).schedules;
  expect(await drawn(7)).toHaveLength(22);
  expect(await drawn(7)).toEqual(await drawn(7));
  expect(await drawn(7)).not.toEqual(await drawn(8));
});

test('each broken invariant is reported once, with its mildest smallest schedule', async () => {
  const result = await explore(scenarioOf((env) => refund(env).catch(() => {})));
  expect(findings(result)).toEqual([
    `no-repeated-write: container-restart at ${REFUND} (after-commit)`,
    `no-lost-write: unavailable at ${REFUND}`,
  ]);
});

/** The search's budget runs out as its nth run starts. */
function cutAt(nth, runs) {
  const options = { runs, budgetMs: Infinity };
  const scenario = scenarioOf(careful, { faults: ['unavailable'] });
  return watched(scenario, options, (started) => (options.budgetMs = started < nth ? Infinity : 0));
}

test('a budget that ends among the single faults is inconclusive', async () => {
  expect((await cutAt(3, 0)).result).toMatchObject({
    verdict: 'inconclusive',
    complete: false,
    reason: expect.stringContaining('1 single fault still to run'),
  });
});

test('a budget that ends later is a pass that says what it left out', async () => {
  const { result } = await cutAt(5, 30);
  expect(result).toMatchObject({ verdict: 'pass', complete: false, leftOut: { exhaustive: 2, random: 30 } });
  expect(describeExploration({ ...result, durationMs: 900, restMs: 400 }).join('\n')).toMatchInlineSnapshot(`
    "✓ test: pass on 3 of 35 schedules (5 runs, 900 ms)
      Ran 3 schedules, with every one of up to 1 fault: 1 fault at 3 sites.
      They stand for 0 more of the same kinds, and leave out 2 others.
      Running those 2 would take about 400 ms. Search with --budget none and no --quick, or over several nights with \`nightly --resume\`.
      The budget left out 30 random schedules.
      Checked no-repeated-write, no-lost-write, no-wrong-write.
      The scenario gives nothing to check for halt-holds, no-leak, traces-survive, replay-writes-nothing, verify-holds.
      The agent's own timeouts were not tested: no call was held.
      Time: virtual.
      Isolation: sockets blocked."
  `);
});

test('a pass says when the agent never timed out by itself', async () => {
  const agent = (env) => call(env, '/refunds', { method: 'POST', body: '{"order_id":1}', signal: null });
  const result = await explore(scenarioOf(agent, { faults: ['timeout'] }), { runs: 0 });
  expect(describeExploration(result).join('\n')).toContain(
    "The agent's own timeouts were not tested: Firebreak closed 1 of 1",
  );
});

test('a saved schedule whose site is gone is stale, and denies a pass', async () => {
  const saved = [[{ fault: 'timeout', site: 'payments POST /gone #1' }]];
  const options = { saved, maxFaults: 1, runs: 0 };
  expect(await explore(scenarioOf(careful), options)).toMatchObject({
    verdict: 'inconclusive',
    stale: saved,
  });
  expect((await explore(scenarioOf(careful), { saved, savedOnly: true })).verdict).toBe('inconclusive');
});

test('an agent that makes different calls on two clean runs cannot pass', async () => {
  let runs = 0;
  const agent = async (env) => {
    if (runs++ === 0) await lookup(env);
    await refund(env, 'k');
  };
  expect(await explore(scenarioOf(agent), { maxFaults: 1, runs: 0 })).toMatchObject({
    verdict: 'inconclusive',
    reason: expect.stringContaining(`different calls on two clean runs: only one had ${LOOKUP}`),
  });
});

test('a search in which no fault can fire is no pass', async () => {
  const result = await explore(scenarioOf(lookup, { faults: ['lost-reply'], expect: {} }));
  expect(result).toMatchObject({ verdict: 'inconclusive', reason: expect.stringContaining('None of the') });
});

test('a search that injects no fault is no pass, and one of random schedules only is not complete', async () => {
  expect((await explore(scenarioOf(careful), { maxFaults: 0, runs: 0 })).verdict).toBe('inconclusive');
  expect(await explore(scenarioOf(careful), { maxFaults: 0, runs: 3 })).toMatchObject({
    verdict: 'pass',
    complete: false,
  });
});

const ALIKE = { faults: ['unavailable', 'rate-limit', 'timeout', 'lost-reply', 'error-after-commit'] };

test('a quick search is the start of the full one, and stands for all of it', async () => {
  const full = await watched(scenarioOf(careful, ALIKE), { runs: 0 });
  const quick = await watched(scenarioOf(careful, ALIKE), { quick: true });
  expect(full.result).toMatchObject({ complete: true, standsFor: full.result.schedules });
  expect(new Set(full.schedules).size).toBe(full.result.schedules + 1);
  expect(quick.schedules).toEqual(full.schedules.slice(0, quick.schedules.length));
  // Eight single faults. Then reads fail in one way and writes in two: 1 × 1, 1 × 2 and 2 × 2 pairs.
  expect(quick.result).toMatchObject({
    verdict: 'pass',
    complete: false,
    schedules: 8 + 7,
    standsFor: full.result.schedules,
    leftOut: { exhaustive: full.result.schedules - 15 },
  });
});

test('a fault after which the agent only changes its key is a kind of its own', async () => {
  async function agent(env) {
    let key = 'k';
    await retrying(
      () => refund(env, key),
      ({ status }) => (key = status === 429 ? randomUUID() : key),
    );
  }
  expect(findings(await explore(scenarioOf(agent, ALIKE), { quick: true }))).toEqual([
    `no-repeated-write: lost-reply at ${REFUND}, rate-limit at payments POST /refunds #2`,
  ]);
});

test('a resumed search runs each schedule that the earlier ones did not, and no other', async () => {
  const scenario = scenarioOf(careful, ALIKE);
  const faulted = ({ schedules }) => schedules.filter((text) => text !== 'no fault');
  const nights = [];
  let checkpoint = new Checkpoint();
  while (!nights.at(-1)?.result.complete) {
    checkpoint = new Checkpoint(JSON.parse(JSON.stringify(checkpoint.stored())));
    const options = { runs: 0, budgetMs: Infinity, checkpoint };
    nights.push(
      await watched(scenario, options, (started) => (options.budgetMs = started < 8 ? Infinity : 0)),
    );
  }
  expect(nights.flatMap(faulted)).toEqual(faulted(await watched(scenario, { runs: 0 })));
  expect((await explore(scenario, { checkpoint, runs: 0, maxFaults: 1 })).resumed).toBe(0);
});

/** Searches with a runner that says it has two lanes, or a clock to shorten. `spoil` may change each report. */
function hurried(traits, spoil) {
  return withRunner(scenarioOf(careful, { faults: ['unavailable'] }), {}, (runner) => {
    let last = Promise.resolve();
    let going = 0;
    const run = async (schedule, pace) => {
      going++;
      const report = await (last = last.then(() => runner.run(schedule)));
      return { ...report, ...spoil({ schedule, pace, isAlone: going-- === 1 }) };
    };
    const outline = { ...runner.outline, kind: 'command' };
    return new Search({ ...runner, outline, run, ...traits }, {}).perform();
  });
}

const BROKEN = { broken: [{ invariant: 'no-repeated-write', advice: '' }] };
const SHORTENED = { timing: () => ({ time: 'shortened', start: 'warm' }) };

test.each([
  [
    'a finding that needs another run beside it',
    { lanes: 2, ...SHORTENED },
    ({ isAlone }) => !isAlone && BROKEN,
  ],
  [
    'a finding that needs shortened time',
    SHORTENED,
    (run) => run.pace === 'fast' && run.schedule[0] && BROKEN,
  ],
  [
    'a hang that needs shortened time',
    SHORTENED,
    (run) => run.pace === 'fast' && run.schedule[0] && { ending: { kind: 'timed-out' } },
  ],
  ['a clean run that differs on shortened time', SHORTENED, ({ pace }) => pace === 'fast' && { sites: [] }],
])('%s has the search made in real time', async (_what, traits, spoil) => {
  expect(await hurried(traits, spoil)).toMatchObject({
    verdict: 'pass',
    complete: true,
    schedules: 5,
    timing: { time: 'real', why: expect.any(String) },
  });
});

test('a run in which the agent could tell that time was shortened is made again in real time', async () => {
  const timing = { time: 'shortened', start: 'warm', wasNoticed: false };
  const result = await hurried({ timing: () => timing }, ({ schedule, pace }) => {
    const isFlawed = schedule.length === 1 && schedule[0].site === REFUND;
    timing.wasNoticed ||= isFlawed && pace === 'fast';
    return isFlawed && pace === 'real' && BROKEN;
  });
  expect(findings(result)).toEqual([`no-repeated-write: unavailable at ${REFUND}`]);
});

test('a finding that does not happen again is neither reported nor a pass', async () => {
  let faulted = 0;
  expect(await hurried({}, ({ schedule }) => schedule[0] && faulted++ === 0 && BROKEN)).toMatchObject({
    verdict: 'inconclusive',
    violations: [],
    reason: expect.stringContaining('no-repeated-write broke with unavailable'),
  });
});

test('the search ends after three runs that had to be stopped', async () => {
  const agent = async (env) => {
    const isWell = await refund(env, 'k').then(
      () => true,
      () => false,
    );
    if (!isWell) for (;;) await lookup(env);
  };
  expect(await explore(scenarioOf(agent))).toMatchObject({
    verdict: 'inconclusive',
    runs: 5,
    reason: expect.stringContaining(`more than 1000 calls with unavailable at ${REFUND}`),
  });
});
