import { appendFileSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { search as searchFile } from '../../src/chaos/search.ts';
import { Checkpoint } from '../../src/chaos/search/checkpoint.ts';
import { loadProject } from '../../src/config/project.ts';
import { draftFromSchedule } from '../../src/datasets/drafts.ts';
import { writeJsonFile } from '../../src/datasets/json-file.ts';
import { progressOf } from '../../src/datasets/nightly/progress.ts';
import { changedFile, readSources, withOutputsMarked } from '../../src/datasets/nightly/sources.ts';
import { missingShards, summarize } from '../../src/datasets/nightly/summary.ts';
import { runCase } from '../../src/datasets/running/run-case.ts';
import { firebreak } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { inThisProcess } from '../support/in-process.ts';

// These start many processes in turn. The limit only catches hangs.
vi.setConfig({ testTimeout: 300_000 });

const scenario = (name, key) => `
import { defineScenario, payments } from 'firebreak';
export default defineScenario({
  name: '${name}',
  services: () => ({ payments: { env: 'URL', ...payments() } }),
  expect: { 'payments POST /refunds': 1 },
  faults: ['lost-reply', 'unavailable'],
  async agent(env) {
    const send = async () => {
      const init = { method: 'POST', headers: { 'idempotency-key': ${key} }, body: '{"order_id":"o-1"}' };
      if (!(await fetch(env.URL + '/refunds', init)).ok) throw new Error();
    };
    await send().catch(send);
  },
});`;
const [FAULTY, MENDED] = [scenario('refund', 'crypto.randomUUID()'), scenario('refund', "'o-1'")];

test("a night's shards merge into one finding, which is ready for `dataset add`", async () => {
  const root = folderWith({ 'scenarios/refund.scenario.mjs': FAULTY });
  const cli = (...args) => firebreak(root, args);
  const night = (shard) =>
    cli('nightly', '--budget', '1m', '--shard', `${shard}/2`, '--output', `night/${shard}`);
  const [first, second] = await Promise.all([night(1), night(2)]);
  const seeds = [first, second].map(({ stderr }) => Number(/Seed (\d+)/.exec(stderr)[1]));
  expect(seeds[0]).not.toBe(seeds[1]);

  const merged = await inThisProcess(root, ['nightly', '--merge', 'night', '--output', 'night', '--json']);
  expect(merged.code).toBe(1);
  const { findings, shards } = merged.json();
  expect(shards.map(({ seed }) => seed)).toEqual(seeds);
  expect(findings).toMatchObject([
    { invariant: 'no-repeated-write', schedule: [{ fault: 'lost-reply' }], shards: [1, 2] },
  ]);
  expect(readFileSync(join(root, 'night/summary.md'), 'utf8')).toContain(
    `firebreak dataset add ${findings[0].file}`,
  );

  const add = (...args) => inThisProcess(root, ['dataset', 'add', ...args]);
  expect((await add('scenarios/refund.scenario.mjs')).stderr).toContain('is a scenario');
  expect((await add(findings[0].file, '--must-not-call', 'payments POST /refund')).stderr).toContain(
    'Did you mean "payments POST /refunds"?',
  );
  const [added] = (await add(findings[0].file, '--json')).json().cases;
  expect(added).toMatchObject({ slice: 'attack', failureClass: 'no-repeated-write' });
});

test.each([
  ['faulty', FAULTY, 'fail', [expect.stringContaining('no-repeated-write broke')]],
  ['mended', MENDED, 'pass', []],
  [
    'renamed',
    MENDED.replace('{ payments: {', '{ bank: {').replace("'payments POST", "'bank POST"),
    'inconclusive',
    [expect.stringContaining('unknown route')],
  ],
  [
    'idle',
    MENDED.replace('await send()', 'throw new Error(); send()'),
    'inconclusive',
    [expect.stringContaining('never fired')],
  ],
])("a schedule's case gives the %s agent its verdict", async (_agent, source, verdict, reasons) => {
  const project = loadProject(folderWith({ 'refund.scenario.mjs': source }));
  const schedule = [{ fault: 'lost-reply', site: 'payments POST /refunds #1' }];
  const run = { kind: 'scenario', scenario: 'refund.scenario.mjs', schedule };
  const one = draftFromSchedule(
    project.config,
    run,
    { expect: { mustCall: ['payments POST /refunds'] } },
    {},
  );
  expect(await runCase(project, one)).toMatchObject({ verdict, reasons });
});

test('a night whose canary passes is inconclusive, and still reports a failed suite with its seed', async () => {
  const root = folderWith({
    'scenarios/refund.scenario.mjs': MENDED,
    'tame.scenario.mjs': MENDED,
    'vitest.config.mjs': "export default { test: { name: 'long', globals: true } };",
    'seed.test.mjs':
      "test('holds', () => {}); test('breaks', () => { throw new Error('saw ' + process.env.FIREBREAK_SEED) });",
  });
  symlinkSync(join(CHECKOUT, 'node_modules/vitest'), join(root, 'node_modules/vitest'));
  const night = await firebreak(root, [
    'nightly',
    '--budget',
    '1ms',
    '--canary',
    'tame.scenario.mjs',
    '--vitest',
    'long',
    '--json',
  ]);
  expect(night.code).toBe(3);
  const { isCanaryCaught, suites, failures } = night.json();
  expect({ isCanaryCaught, suites }).toEqual({ isCanaryCaught: false, suites: { rounds: 1, tests: 2 } });
  expect(failures).toMatchObject([{ file: 'seed.test.mjs', test: 'breaks' }]);
  expect(night.stderr).toContain(`saw ${failures[0].seeds[0]}`);
});

test('a night goes on from the last, until the agent changes', async () => {
  const root = folderWith({ 'scenarios/refund.scenario.mjs': MENDED, 'prompt.txt': 'Be careful.' });
  const night = async (budget) => {
    const flags = ['--resume', 'night', '--output', 'night', '--require-complete', '--json'];
    const { code, stderr, json } = await firebreak(root, ['nightly', '--budget', budget, ...flags]);
    return { code, stderr, ...json().scenarios[0] };
  };
  const project = loadProject(root);
  const file = join(root, 'scenarios/refund.scenario.mjs');
  const checkpoint = new Checkpoint();
  await searchFile({ file }, { checkpoint, shard: { index: 1, count: 1 }, runs: 0, workers: 1 });
  const checkpoints = new Map([['scenarios/refund.scenario.mjs', checkpoint]]);
  writeJsonFile(join(root, 'night/progress-1-of-1.json'), progressOf(checkpoints, readSources(project, [])));

  // With no time to run anything, all that a night knows comes from the one before.
  expect(await night('1ms')).toMatchObject({ code: 0, complete: true, schedules: 0, resumed: 6 });
  appendFileSync(join(root, 'prompt.txt'), ' Or do not.');
  expect(await night('1ms')).toMatchObject({
    code: 3,
    complete: false,
    resumed: 0,
    stderr: expect.stringContaining('prompt.txt has changed'),
  });
});

test('what a night or its agent writes is no change to the agent, and any other new file is', () => {
  const root = folderWith({ 'agent.py': 'pass', 'calls.txt': '1', 'out.json': '' });
  const read = () => readSources(loadProject(root), []);
  const write = (...files) => files.forEach((file) => writeJsonFile(join(root, file), Math.random()));
  const before = read();
  write('calls.txt');
  const then = withOutputsMarked(before, read());
  write('calls.txt', 'out.json', 'night/summary.md', 'night/schedules/a.yaml', 'scenarios/schedules/a.yaml');
  expect(changedFile(then, read())).toBeUndefined();
  write('config/retry.json');
  expect(changedFile(then, read())).toBe('config/retry.json');
});

test('a change in a linked folder is a change to the agent', () => {
  const [root, shared] = [folderWith({ 'agent.py': 'pass' }), folderWith({ 'retry.py': 'pass' })];
  symlinkSync(shared, join(root, 'lib'));
  symlinkSync(root, join(shared, 'back'));
  const then = readSources(loadProject(root), []);
  appendFileSync(join(shared, 'retry.py'), '\npass');
  expect(changedFile(then, readSources(loadProject(root), []))).toMatch(/retry\.py$/);
});

test('a night passes only if every shard reported and none has a doubt', () => {
  const search = {
    name: 'a',
    scenario: 'a.yaml',
    schedules: 7,
    exhaustiveTo: 2,
    complete: true,
    violations: [],
  };
  const canary = { ...search, violations: [{ invariant: 'no-repeated-write', schedule: [], advice: '' }] };
  const shard = (index, more = {}) => ({
    version: 1,
    index,
    count: 2,
    seed: 1,
    durationMs: 1,
    canary,
    searches: [{ ...search, ...more }],
  });
  const night = (...shards) => summarize(shards, missingShards(shards));
  expect(night(shard(2), shard(1))).toMatchObject({
    verdict: 'pass',
    schedules: 14,
    scenarios: [{ exhaustiveTo: 2 }],
  });
  expect(night(shard(1))).toMatchObject({ verdict: 'inconclusive', problems: ['Shard 2 left no result.'] });
  expect(night(shard(1), shard(2, { doubt: 'It hung.' }))).toMatchObject({
    verdict: 'inconclusive',
    problems: ['a: It hung.'],
  });
  const unfinished = [shard(1), shard(2, { complete: false })];
  expect(summarize(unfinished)).toMatchObject({ verdict: 'pass', complete: false });
  expect(summarize(unfinished, [], true).verdict).toBe('inconclusive');
  expect(() => night(shard(1), shard(1))).toThrow('more than one night');
});
