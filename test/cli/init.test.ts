import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { firebreak } from '../support/cli.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';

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

  const found = await firebreak(root, ['explore', '--json']);
  expect(found.json().scenarios[0].violations).toMatchObject([{ invariant: 'no-repeated-write' }]);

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
  expect((await firebreak(root, ['init', '--json'])).json().kept).toEqual(['firebreak.yaml']);
  expect((await firebreak(root, ['init', '--json'])).json().written).toEqual([]);
  expect(read(root, 'firebreak.yaml')).toBe('# mine');
  expect(read(root, '.gitignore')).toBe('dist\r\n*.log\n.firebreak/\n');
});

test('each schema takes a sound file and refuses an unknown key', async () => {
  const root = folderWith();
  await firebreak(root, ['init']);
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
