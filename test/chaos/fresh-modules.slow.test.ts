import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withRunner } from '../../src/chaos/runners/index.ts';
import { folderWith } from '../support/folder.ts';
import { REFUND } from './agents.ts';
import { brokenBy } from './judged.ts';

const REDELIVERED = 'pod-replace at end';

function scenarioWith(head: string, body: string, files = {}, more = '') {
  const scenario = `
import { defineScenario, payments } from 'firebreak';
${head}
const refund = () => fetch(process.env.URL + '/refunds', { method: 'POST', body: '{"order_id":"o-1"}' });
const once = async (sent: Set<string>) => { if (!sent.has('o-1')) await refund(); sent.add('o-1'); };
export default defineScenario({
  name: 'test',
  services: () => ({ payments: { env: 'URL', ...payments() } }),
  expect: { 'payments POST /refunds': 1 },
  async agent() { ${body} },
  ${more}
});`;
  return { file: join(folderWith({ 's.scenario.ts': scenario, ...files }), 's.scenario.ts') };
}

const MEMORY = {
  'memory.ts': 'export const sent = new Set<string>();',
  'agent.mjs': "import 'node:fs'; await null; export * from './memory.ts';",
  'memory.cjs': 'exports.sent = new Set();',
};

test.each([
  ['an imported file', "import { sent } from './memory.js';", 'await once(sent);'],
  ['a file that a later import reaches', '', "await once((await import('./agent.mjs')).sent);"],
  ['a CommonJS file', "import { sent } from './memory.cjs';", 'await once(sent);'],
  ["the scenario's own file", 'const sent = new Set<string>();', 'await once(sent);'],
])('a new pod has forgotten what a Set in %s held', async (_where, head, body) => {
  expect(await brokenBy(scenarioWith(head, body, MEMORY), [], [], REDELIVERED)).toEqual([
    '',
    '',
    'no-repeated-write',
  ]);
});

test('a fake store in `globalThis` outlives the pod', async () => {
  const scenario = scenarioWith(
    '',
    'await once(globalThis.sent);',
    {},
    'reset() { globalThis.sent = new Set(); }',
  );
  expect(await brokenBy(scenario, REDELIVERED)).toEqual(['']);
});

test("a halt in a module's variable stops its own pod, and not the next", async () => {
  const body = "await fetch(process.env.URL + '/orders/1'); if (!isHalted) await refund();";
  const scenario = scenarioWith('let isHalted = false;', body, {}, 'halt() { isHalted = true; }');
  const halt = 'halt at payments GET /orders/:id #1';
  expect(await brokenBy(scenario, halt, [halt, REDELIVERED], `unavailable at ${REFUND}`)).toEqual([
    '',
    'halt-holds',
    'no-lost-write',
  ]);
});

test('an error is placed by its line in the TypeScript source', async () => {
  const files = {
    'fail.ts': 'interface A {\n  a: 1;\n}\n\nexport function fail(): A {\n  throw new RangeError();\n}',
  };
  const scenario = scenarioWith("import { fail } from './fail.ts';", 'fail();', files);
  const { ending } = await withRunner(scenario, {}, (runner) => runner.run([]));
  expect(ending.what).toMatch(/^RangeError at .*fail\.ts:6$/);
});
