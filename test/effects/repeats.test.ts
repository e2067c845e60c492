import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { judgeAct } from '../../src/effects/repeats.ts';
import { judgingOf } from '../../src/effects/stored-repeats.ts';
import { Keyring } from '../../src/policy/keyring.ts';
import { stoppedClocks } from '../halts/desk.ts';
import { HOUR } from '../store/app.ts';
import { openShop, runsOf, SHOP } from './shop.ts';

const paid = (id, more = {}) => ({ result: { id }, ...more });
const LOST = { code: 'timeout' };
const TURNED_DOWN = { code: 'failed', returned_failure: true };
const keyed = (call) => ({ tool: 'keyed', ...call });
const NONE = { certain: 0, possible: 0 };

test.each([
  ['a second payment', [paid('a'), paid('b')], [null, 'certain']],
  ['a retry after a lost reply', [LOST, paid('a')], [null, 'possible']],
  ['a lost reply after a payment', [paid('a'), LOST], [null, 'possible']],
  ['a retry after a refusal', [TURNED_DOWN, paid('a'), TURNED_DOWN], [null, null, null]],
  ['the same reference twice', [paid('a'), paid('a')], [null, 'deduplicated']],
  [
    'a repeat that is then deduplicated',
    [paid('a'), paid('b'), paid('b')],
    [null, 'certain', 'deduplicated'],
  ],
  [
    'an argument that is echoed twice',
    [{ result: { order: 'o-1' } }, { result: { order: 'o-1' } }],
    [null, 'certain'],
  ],
  [
    'a retry under a key that is honoured',
    [LOST, paid('a'), LOST].map(keyed),
    [null, 'deduplicated', 'deduplicated'],
  ],
  [
    'a key that gave two references',
    [LOST, paid('a'), paid('b')].map(keyed),
    [null, 'deduplicated', 'certain'],
  ],
])('%s is judged alike in any order', (_name, calls, verdicts) => {
  const keyring = new Keyring(['key']);
  const writes = runsOf(keyring)('job', calls).events.slice(1);
  for (const order of [writes, writes.toReversed()])
    expect([...judgeAct(order, { ...SHOP, keyring })].map(([, verdict]) => verdict?.repeat ?? null)).toEqual(
      verdicts,
    );
});

test('a write carried no key if its run had no job, or if no guard sent it', async () => {
  const fb = await openShop();
  const calls = [LOST, paid('a')].map(keyed);
  for (const { events } of [fb.run(undefined, calls), fb.run('job', calls, { imported: true })])
    expect([...judgeAct(events.slice(1), judgingOf(fb))][1][1].repeat).toBe('possible');
});

/** What each of the five readers says of the writes of one trace. */
async function readings(fb, incident, trace) {
  const { effects } = await fb.review(incident);
  const { csv } = await fb.api(`GET incidents/${incident}/effects/revealed?repeats=true`);
  const { spans } = await fb.api(`GET traces/${trace}?purpose=incident&view=waterfall`);
  const { repeatedWrites } = await fb.api('POST traces/diagnosis?purpose=incident', { ids: [trace] });
  return {
    review: effects.find((effect) => effect.trace === trace).repeat,
    page: spans.at(-1).repeat,
    csv: parse(csv, { columns: true }).map((row) => row.repeat),
    diagnosis: repeatedWrites.map(({ repeat }) => repeat),
    metric: await fb.counted(),
  };
}

function agreeing(repeat) {
  const selected = repeat === 'deduplicated' ? [] : [repeat];
  const metric = { ...NONE, ...Object.fromEntries(selected.map((certainty) => [certainty, 1])) };
  return { review: repeat, page: repeat, csv: selected, diagnosis: selected, metric };
}

test.each([
  ['certain', paid('a')],
  ['possible', LOST],
  ['deduplicated', paid('b')],
])(
  'every reader says %s, though the first write is in a purged trace from before the window',
  async (repeat, first) => {
    const fb = await openShop();
    const early = fb.run('job', [first], { at: Date.now() - 48 * HOUR });
    await fb.add(...early.events, ...fb.run('another job', [paid('c')]).events);
    const incident = await fb.incident();
    await fb.purge({ traces: [early.id] });
    expect(await fb.traces()).not.toContain(early.id);

    const again = fb.run('job', [paid('b')]);
    await fb.add(...again.events);
    expect(await readings(fb, incident, again.id)).toEqual(agreeing(repeat));
  },
);

test('a repeat is found across a rotation of the pseudonym key, whichever side comes first', async () => {
  const [old, next] = [
    'a-pseudonym-key-that-only-tests-use-0123456789',
    'the-key-that-follows-it-in-a-rotation-01234',
  ];
  const fb = await openShop();
  const [before, after] = [runsOf(new Keyring([old])), runsOf(new Keyring([next, old]))];
  const [one, two] = [before('job-1', [paid('a')]), after('job-1', [paid('b')], { at: Date.now() - 10 })];
  await fb.add(...one.events);
  await fb.add(...two.events);
  const incident = await fb.incident();
  expect(await readings(fb, incident, two.id)).toEqual(agreeing('certain'));
  await fb.add(...after('job-2', [LOST]).events);
  await fb.add(...before('job-2', [paid('c')], { at: Date.now() - 10 }).events);
  expect(await fb.review(incident)).toMatchObject({ totals: { certain: 1, possible: 1 }, complete: true });

  await fb.add(...runsOf(new Keyring([next]))('job-3', [paid('d')]).events);
  expect((await fb.review(incident)).missing).toEqual([expect.stringContaining('different pseudonym keys')]);
});

test('the counter agrees with the review, in whatever order and however often events arrive', async () => {
  const fb = await openShop();
  const incident = await fb.incident();
  const call = fc.constantFrom(paid('a'), paid('b'), paid('c'), LOST, TURNED_DOWN);
  const runs = fc.array(fc.array(call, { minLength: 1, maxLength: 2 }), { minLength: 1, maxLength: 3 });
  let jobs = 0;
  await fc.assert(
    fc.asyncProperty(runs, fc.boolean(), fc.gen(), async (calls, isImported, draw) => {
      const job = `job-${jobs++}`;
      const events = calls.flatMap((some) => {
        const run = fb.run(job, some, { imported: isImported || undefined });
        return [...run.begun, ...run.events, ...run.events];
      });
      const order = draw(fc.shuffledSubarray, events, { minLength: events.length });
      while (order.length > 0) await fb.add(...order.splice(0, draw(fc.integer, { min: 1, max: 5 })));
      const [{ totals, gaps }, { certain, possible }] = [await fb.review(incident), await fb.counted()];
      expect([certain + possible, gaps]).toEqual([totals.certain + totals.possible, []]);
    }),
    { numRuns: 25, seed: 12, endOnFailure: true },
  );
  expect((await fb.counted()).certain).toBeGreaterThan(0);
});

test('a write in flight raises no alert that its end takes back', async () => {
  stoppedClocks();
  const fb = await openShop();
  const pod = await fb.started('pod');
  const [slow, again] = [fb.run('job', [paid('a')]), fb.run('job', [paid('a')])];
  await fb.add(...slow.begun, ...again.events);
  await pod.renew({ writesInFlight: 1 });
  expect(await fb.counted()).toEqual(NONE);
  await fb.add(...slow.events);
  await fb.pass(1000, pod);
  expect(await fb.counted()).toEqual(NONE);
});

test('a write whose pod was killed is a possible repeat once no replica has it in flight, and counts once', async () => {
  stoppedClocks();
  const fb = await openShop();
  await fb.started('killed', { writesInFlight: 1 });
  const next = await fb.started('next');
  const [cut, again] = [fb.run('job', [paid('a')]), fb.run('job', [paid('b')])];
  await fb.add(...cut.begun, ...again.events);
  expect(await fb.counted()).toEqual(NONE);
  await fb.pass(6000, next);
  expect(await fb.counted()).toEqual({ certain: 0, possible: 1 });
  await fb.add(...cut.begun, ...cut.events);
  expect(await fb.counted()).toEqual({ certain: 0, possible: 1 });
});

test('with no replica to ask, the end of a write is awaited for a minute', async () => {
  stoppedClocks();
  const fb = await openShop();
  await fb.add(...fb.run('job', [paid('a')]).begun, ...fb.run('job', [paid('b')]).events);
  await fb.pass(59_000);
  expect(await fb.counted()).toEqual(NONE);
  await fb.pass(2000);
  expect(await fb.counted()).toEqual({ certain: 0, possible: 1 });
});

test("a redelivery repeats a write, and another job's write does so only across traces", async () => {
  const fb = await openShop();
  const runs = ['job-1', 'job-1', 'job-2'].map((job, index) =>
    fb.run(job, [paid(`re_${index}`)], { imported: true }),
  );
  await fb.add(...runs.flatMap(({ events }) => events), ...fb.run('job-3', [{ args: {} }]).events);
  const diagnosis = (body) => fb.api('POST traces/diagnosis?purpose=incident', body);
  expect(await diagnosis({})).toMatchObject({
    repeatedWrites: [{ tool: 'refund', repeat: 'certain', count: 2, traces: [runs[0].id, runs[1].id] }],
    uncheckedWrites: 1,
  });
  expect(await diagnosis({ acrossTraces: true })).toMatchObject({ repeatedWrites: [{ count: 3 }] });
});
