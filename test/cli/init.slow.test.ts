import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { firebreak } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { inThisProcess } from '../support/in-process.ts';

const read = (...path) => readFileSync(join(...path), 'utf8');

test('a new project is sound, has a finding at once, and passes with the mend that its agent suggests', async () => {
  const root = folderWith();
  await firebreak(root, ['init']);
  expect((await firebreak(root, ['check', '--json'])).json()).toMatchObject({
    runbooks: 1,
    scenarios: 1,
    warnings: [],
  });
  expect((await firebreak(root, ['run', 'stop-agent', '--input', 'agent=my-agent', '--plan'])).code).toBe(0);

  const { stdout } = await firebreak(root, ['explore'], { npm_lifecycle_script: "'firebreak'" });
  const [, saved] = /no-repeated-write[^]*Run it again: npx firebreak explore --schedule (.+)/.exec(stdout);
  expect((await inThisProcess(root, ['explore', saved])).stderr).toContain('Run it with --schedule');

  const agent = read(root, 'scenarios/first-refund.mjs');
  const [, mend] = /To mend it, use (`.*`)/.exec(agent) ?? [];
  writeFileSync(
    join(root, 'scenarios/first-refund.mjs'),
    agent.replace('randomUUID();', () => mend),
  );
  expect((await firebreak(root, ['explore', '--max-faults', '1'])).code).toBe(0);
});

test('init overwrites nothing, and adds the ignore entry once', async () => {
  const root = folderWith({ 'firebreak.yaml': '# mine', '.gitignore': 'dist\r\n*.log' });
  expect((await inThisProcess(root, ['init', '--json'])).json().kept).toEqual(['firebreak.yaml']);
  expect((await inThisProcess(root, ['init', '--json'])).json().written).toEqual([]);
  expect(read(root, 'firebreak.yaml')).toBe('# mine');
  expect(read(root, '.gitignore')).toBe('dist\r\n*.log\n.firebreak/\n');
});

test('each schema takes a sound file and refuses an unknown key', async () => {
  const root = folderWith();
  await inThisProcess(root, ['init']);
  for (const [name, file] of Object.entries({
    firebreak: 'examples/support-agent/firebreak.yaml',
    runbook: 'runbooks/data-leak.yaml',
    scenario: 'scenarios/refund-once.yaml',
    drill: 'scenarios/drills/data-leak.yaml',
    'drill-agent': 'scenarios/drills/agents/support-bot.yaml',
  })) {
    const schema = z.fromJSONSchema(JSON.parse(read(root, `schemas/${name}.schema.json`)));
    const sound = parse(read(CHECKOUT, file));
    expect(schema.safeParse(sound).error?.issues, name).toBeUndefined();
    expect(schema.safeParse({ ...sound, nmae: 1 }).success, name).toBe(false);
  }
});

test('the sample runbook goes to a team that the project has, and `check` names what it leaves out', async () => {
  const root = folderWith({ 'firebreak.yaml': 'teams: { sre: {} }', 'scenarios/a.scenario.ts': '(' });
  await inThisProcess(root, ['init']);
  expect((await inThisProcess(root, ['check', '--json'])).json()).toMatchObject({
    runbooks: 1,
    warnings: [expect.stringContaining('Not checked: 1 scenario module')],
  });
});

test.each([
  ['first-refund.mjs]', 'nope.mjs]', 'names "nope.mjs", and there is no such file'],
  ['/refunds: {', '/refunds/{id}: {', 'such as "POST /refunds" or "GET /orders/:id"'],
])('`check` refuses the sample scenario with %s typed as %s', async (right, typed, message) => {
  const root = folderWith();
  await inThisProcess(root, ['init']);
  const file = join(root, 'scenarios/first-refund.yaml');
  writeFileSync(file, read(file).replace(right, typed));
  expect(await inThisProcess(root, ['check'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});
