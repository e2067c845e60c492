// TypeScript scenarios as files: in workers, from the CLI and from Vitest.
import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { firebreak, startNode } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { findings, REFUND } from './agents.ts';

const scenario = (name, body, more = '') => `
import { defineScenario, payments } from 'firebreak';
const keptFetch: typeof fetch = fetch;
const refund = (key: string, order_id = 'o-1') =>
  keptFetch(process.env.URL + '/refunds', { method: 'POST', headers: { 'idempotency-key': key }, body: JSON.stringify({ order_id }) })
    .then((response) => response.ok || Promise.reject(new Error()));
export default defineScenario({
  name: '${name}',
  services: () => ({ payments: { env: 'URL', ...payments() } }),
  expect: { 'payments POST /refunds': 1 },
  async agent() { ${body} },
  ${more}
});`;
// Each further worker is a process to start.
const ONE_WORKER = ['--workers', '1'];
const retry = (order) => `await refund('a', '${order}').catch(() => refund('b', '${order}'));`;
const SCENARIOS = {
  'scenarios/broken.scenario.ts': scenario('broken', retry('<b>&\\u001b[2J')),
  'scenarios/mended.scenario.ts': scenario('mended', "await refund('a').catch(() => refund('a'));"),
};

test('a search shows its estimate, tells what it covered, and writes reports in which text stays text', async () => {
  const root = folderWith(SCENARIOS);
  const { code, stdout, stderr } = await firebreak(root, [
    'explore',
    '--junit',
    'out/a.xml',
    '--html',
    'a.html',
    ...ONE_WORKER,
  ]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/: \d+ schedules of 2 faults, in \d+ kinds\. About /);
  expect(stdout).toMatch(/Ran \d+ schedules, with every one of up to 2 faults: \d+ faults at \d+ sites/);
  expect(stdout).not.toContain('\u001B');

  const script =
    'import sys, xml.etree.ElementTree as x\nfor c in x.parse(sys.argv[1]).iter("testcase"): print(*c.attrib.values(), *[e.tag for e in c])';
  expect(execFileSync('python3', ['-c', script, join(root, 'out/a.xml')], { encoding: 'utf8' })).toBe(
    'broken no-repeated-write failure\nbroken no-lost-write skipped\nbroken no-wrong-write skipped\nmended no-repeated-write\nmended no-lost-write\nmended no-wrong-write\n',
  );
  const page = readFileSync(join(root, 'a.html'), 'utf8');
  expect(page).toMatch(/<svg[^]*order_id &lt;b&gt;&amp;[^]*committed again/);
  expect(page).not.toMatch(/<b>|<script|\b(src|href)=/);

  const again = (await firebreak(root, ['explore', 'broken', '--json'])).json().scenarios[0];
  expect([again.runs, findings(again)]).toEqual([1, [`no-repeated-write: lost-reply at ${REFUND}`]]);
});

test('the result does not depend on the number of workers', async () => {
  const root = folderWith(SCENARIOS);
  const withWorkers = async (workers) => {
    const { json } = await firebreak(root, [
      'explore',
      'mended',
      '--json',
      '--shard',
      '2/3',
      '--workers',
      workers,
    ]);
    return { ...json().scenarios[0], durationMs: 0 };
  };
  const alone = await withWorkers('1');
  expect(alone).toMatchObject({ verdict: 'pass', shard: { index: 2, count: 3 } });
  expect(await withWorkers('3')).toEqual(alone);
});

test("a module has its `env`, and none of the user's keys, on import or later", async () => {
  const body = "if (process.env.KEY || process.env.MODE !== 'x') throw new Error(); await refund('a');";
  const root = folderWith({
    'a.ts': `${scenario('a', body, "env: { MODE: 'x' }")}\nif (process.env.KEY) throw new Error();`,
  });
  expect(
    (
      await firebreak(root, ['explore', 'a.ts', '--max-faults', '0', '--runs', '1', ...ONE_WORKER], {
        KEY: 'real',
      })
    ).code,
  ).toBe(0);
});

test('time waits for an import, and what is imported sees the variables', async () => {
  const body = `
    const began = Date.now();
    setTimeout(() => {}, 1000);
    const { URL } = await import('./agent.js');
    if (Date.now() > began || URL !== process.env.URL) throw new Error();
    await refund('a');`;
  const root = folderWith({
    'a.ts': scenario('a', body, "faults: ['second-replica']"),
    'agent.ts': 'export const { URL } = process.env;',
  });
  expect((await firebreak(root, ['explore', 'a.ts', '--runs', '0', ...ONE_WORKER])).stdout).toContain(
    'a: pass',
  );
});

test.each([
  ['never yields', scenario('a', 'for (;;);', "timeout: '100ms'"), 3, /did not finish within 100 ms/],
  ['does not parse', '\nconst = 1', 2, /a\.ts:2 is not valid TypeScript/],
  ['imports what is not there', "import './gone.js'", 2, /Cannot find module .*gone/],
  ['throws on import', '\nJSON.parse("private")', 2, /Loading it threw SyntaxError at a\.ts:2/],
  ['is an agent that exits', 'process.exit(1)', 2, /a\.ts: loading it ended the process/],
  ['exports no scenario', 'export default {}', 2, /export default defineScenario/],
  ['mistypes a fault', scenario('a', '', "faults: ['timout']"), 2, /a\.ts: .*Did you mean "timeout"/],
])('a module that %s gets its own message', async (_what, text, code, message) => {
  const result = await firebreak(folderWith({ 'a.ts': text }), ['explore', 'a.ts']);
  expect(result.stdout + result.stderr).toMatch(message);
  expect(result.stdout + result.stderr).not.toContain('private');
  expect(result.code).toBe(code);
});

test.each([
  [['--shard', '3/2'], '--shard must read like 2/4'],
  [['--budget', 'soon'], '--budget must be a duration'],
  [['--junit', 'scenarios'], 'cannot be written (this is a folder)'],
  [['borken'], 'Did you mean "broken"?'],
])('explore %j is refused before anything runs', async (args, message) => {
  const { code, stderr } = await firebreak(folderWith(SCENARIOS), ['explore', ...args]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test('`firebreak/vitest` makes a test of a scenario or its file, which fails with the story', async () => {
  const root = folderWith({
    ...SCENARIOS,
    'scenarios/inline.ts': scenario(
      'inline',
      "await refund((await import('./key.ts')).KEY);",
      "timeout: '10s'",
    ).replace('keptFetch(', 'fetch('),
    'scenarios/key.ts': "export const KEY = 'a';",
    'package.json': '{ "type": "module" }',
    'agent.test.ts': `
import { testScenario } from 'firebreak/vitest';
import inline from './scenarios/inline.ts';
testScenario(inline, { runs: 0 });
testScenario('scenarios/broken.scenario.ts', { workers: 1 });`,
  });
  const vitest = join(root, 'node_modules/vitest');
  symlinkSync(join(CHECKOUT, 'node_modules/vitest'), vitest);
  const { json } = await startNode(root, [join(vitest, 'vitest.mjs'), 'run', '--reporter=json']).ended;
  expect(json().testResults[0].assertionResults).toMatchObject([
    { title: 'inline holds under faults', status: 'passed' },
    { status: 'failed', failureMessages: [expect.stringMatching(/committed again[^]*--schedule scenarios/)] },
  ]);
});
