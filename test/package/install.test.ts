import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CHECKOUT } from '../support/folder.ts';

// Installs the packed tarball in an empty folder, or else whatever FIREBREAK_PACKAGE names, such as a git address.
const root = mkdtempSync(join(tmpdir(), 'firebreak-install-'));
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|VITEST)/.test(name)));

function run(program: string, ...args: string[]) {
  return execFileSync(program, args, { cwd: root, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] });
}
const bin = (name: string) => join(root, 'node_modules/.bin', name);

beforeAll(() => {
  const pack = () =>
    `./${JSON.parse(run('npm', 'pack', '--json', '--ignore-scripts', CHECKOUT).replace(/^[^]*?^\[/m, '['))[0].filename}`;
  const allowScripts = { 'better-sqlite3': true, firebreak: true };
  writeFileSync(join(root, 'package.json'), JSON.stringify({ private: true, type: 'module', allowScripts }));
  const beside = ['typescript@6', '@types/node@20', 'vitest@4', '@opentelemetry/sdk-trace-base@2'];
  run('npm', 'install', '--no-audit', '--no-fund', process.env.FIREBREAK_PACKAGE ?? pack(), ...beside);
  run(bin('firebreak'), 'init');
}, 900_000);

afterAll(() => rmSync(root, { recursive: true, force: true }));

test('explore finds the repeat in the scenario that init wrote, and in a shipped TypeScript one', () => {
  for (const name of ['first-refund', 'openai-refund']) {
    expect(() => run(bin('firebreak'), 'explore', name)).toThrow(
      expect.objectContaining({ status: 1, stdout: expect.stringContaining('no-repeated-write') }),
    );
  }
});

test('the drill passes', () => {
  expect(JSON.parse(run(bin('firebreak'), 'drill', '--json')).verdict).toBe('pass');
});

test('each entry point imports, with its types', () => {
  writeFileSync(
    join(root, 'entries.test.ts'),
    `import { defineScenario } from 'firebreak';
     import { createGuard } from 'firebreak/guard';
     import { withPolicy } from 'firebreak/otel';
     import { testScenario } from 'firebreak/vitest';
     import { expect, test } from 'vitest';

     test.each([defineScenario, createGuard, withPolicy, testScenario])('%#', (entry) => {
       expect(entry).toBeTypeOf('function');
     });
     export function mistyped(): void {
       // @ts-expect-error
       defineScenario(1);
       // @ts-expect-error
       createGuard(1);
       // @ts-expect-error
       withPolicy(1);
       // @ts-expect-error
       testScenario(1);
     }`,
  );
  const strict = ['--strict', '--noEmit', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  expect(run(bin('tsc'), ...strict, 'entries.test.ts')).toBe('');
  expect(JSON.parse(run(bin('vitest'), 'run', '--reporter=json')).numPassedTests).toBe(4);
});
