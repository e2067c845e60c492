import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { scenarioFiles } from '../../src/cli/explore/scenario-files.ts';
import { loadProject } from '../../src/config/project.ts';
import { firebreak, startFirebreak } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { processesMentioning } from '../support/processes.ts';

const SCENARIO = readFileSync(join(CHECKOUT, 'scenarios/refund-once.yaml'), 'utf8').replace(
  '../examples/refund-script/',
  '',
);
// The sandbox is another process to start, for tests that are not about it.
const UNSANDBOXED = `${SCENARIO}\nisolation: none\n`;
const AGENT = readFileSync(join(CHECKOUT, 'examples/refund-script/agent.py'), 'utf8');
const projectWith = (scenario = SCENARIO, agent = AGENT) =>
  folderWith({ 'scenarios/s.yaml': scenario, 'scenarios/agent.py': agent });

test('the repeated refund is found, saved, and found again from the saved schedule', async () => {
  const root = projectWith();
  const found = await firebreak(root, ['explore', '--json']);
  const [violation] = found.json().scenarios[0].violations;
  expect(found.code).toBe(1);
  expect(violation).toMatchObject({
    invariant: 'no-repeated-write',
    schedule: [{ fault: 'lost-reply', site: 'payments POST /refunds #1' }],
  });

  const again = await firebreak(root, ['explore', '--schedule', violation.file]);
  expect(again.code).toBe(1);
  expect(again.stdout.replace(/, [\d.]+ m?s\)/, ')').replace(/(Isolation:).*/, '$1 …'))
    .toMatchInlineSnapshot(`
    "✗ refund-once: no-repeated-write (1 run)

      1  POST /refunds  order_id o-1  committed, reply lost  ← lost-reply
      2  POST /refunds  order_id o-1  committed again

      The two calls carried different Idempotency-Key values. Derive the key from the job and the identity.
      Run it again: firebreak explore --schedule scenarios/schedules/refund-once.lost-reply.yaml

      Time: real.
      Isolation: …
    "
  `);
});

test('a mark in the emptyDir survives a container restart, and not a pod replacement', async () => {
  const at = (fault) => `scenario: scenarios/s.yaml\nschedule: [{ fault: ${fault}, site: end }]`;
  const root = folderWith({
    'scenarios/s.yaml': UNSANDBOXED,
    'scenarios/agent.py': AGENT,
    'a.yaml': at('container-restart'),
    'b.yaml': at('pod-replace'),
  });
  expect((await firebreak(root, ['explore', '--schedule', 'a.yaml'])).code).toBe(0);
  expect((await firebreak(root, ['explore', '--schedule', 'b.yaml'])).code).toBe(1);
});

test('a name means each of the files that have it', () => {
  const root = folderWith({ 'scenarios/read-back.yaml': '', 'scenarios/read-back.scenario.ts': '' });
  expect(scenarioFiles(loadProject(root), ['read-back'])).toEqual(
    ['read-back.scenario.ts', 'read-back.yaml'].map((file) => join(root, 'scenarios', file)),
  );
});

test('the mended script passes every pair of faults', async () => {
  const result = await firebreak(folderWith(), ['explore', 'refund-once-mended', '--json']);
  expect(result.json()).toMatchObject({ verdict: 'pass', scenarios: [{ complete: true, violations: [] }] });
  expect(result.json().scenarios[0].runs).toBeGreaterThan(20);
});

test('--require-complete does not take a quick search for a pass', async () => {
  const scenario = SCENARIO.replace(/^faults:.*/m, 'faults: [unavailable, timeout]');
  const root = projectWith(scenario, AGENT.replace('os.environ.get("MODE")', '"careful"'));
  const result = await firebreak(root, ['explore', '--quick', '--require-complete', '--workers', '2']);
  expect(result.stdout).toContain('Nothing broke on 7 of 16 schedules');
  expect(result.code).toBe(3);
});

test("the agent does not inherit the user's keys", async () => {
  const root = projectWith(SCENARIO, `import os\nopen("env.txt", "w").write(str(os.environ))\n${AGENT}`);
  await firebreak(root, ['explore', '--max-faults', '0'], { STRIPE_KEY: 'sk-real' });
  const environment = readFileSync(join(root, 'scenarios/env.txt'), 'utf8');
  expect(environment).toContain('PAYMENTS_URL');
  expect(environment).not.toContain('sk-real');
});

test.each([
  ['lost-reply,', 'lost-repy,', 2, /s\.yaml:\d+: faults\[1\] must be one of .* Did you mean "lost-reply"\?/],
  ['[python3,', '[pyhton9,', 2, /s\.yaml:4: agent\.command names "pyhton9"/],
  [
    'payments POST /refunds: 1',
    'payments POST /refund: 1',
    2,
    /s\.yaml:13: .*Did you mean "payments POST \/refunds"\?/,
  ],
  ['body.order_id', 'body.order', 2, /names body\.order, which the agent's request lacks/],
  ['GET /orders/:id', 'GET /other', 2, /GET \/orders\/o-1: \{ reply: \{\} \}/],
  ['{ amount: 40 }', '{}', 3, /exits 1 with no fault injected/],
])('with %j changed to %j, it exits %i and says why', async (from, to, code, message) => {
  const result = await firebreak(projectWith(UNSANDBOXED.replace(from, to)), ['explore']);
  expect(result.stderr + result.stdout).toMatch(message);
  expect(result.code).toBe(code);
});

test('Ctrl-C ends the agent and the children that it spawned', async () => {
  const root = projectWith(
    SCENARIO,
    'import os, subprocess, sys\nsubprocess.run([sys.executable, "-c", "import time; open(\'up\', \'w\'); time.sleep(99)", os.getcwd()])',
  );
  const { child, ended } = startFirebreak(root, ['explore']);
  await vi.waitUntil(() => existsSync(join(root, 'scenarios/up')), 30_000);
  expect(processesMentioning(root)).not.toEqual([]);
  child.kill('SIGINT');
  await ended;
  await vi.waitFor(() => expect(processesMentioning(root)).toEqual([]), 5000);
});
