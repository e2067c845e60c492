import { expect, test } from 'vitest';
import { folderWith } from '../support/folder.ts';
import { inThisProcess } from '../support/in-process.ts';

const RUNBOOK = 'name: mine\nsteps: [{ id: tell, owner: on-call, action: manual }]\n';

test.each(['check', 'check --json', 'check --live'])(
  '`%s` refuses a folder with nothing to check',
  async (line) => {
    expect(await inThisProcess(folderWith(), line.split(' '))).toMatchObject({
      code: 2,
      stdout: expect.not.stringContaining('sound'),
      stderr: expect.stringMatching(/no firebreak\.yaml[^]*firebreak init/),
    });
  },
);

test.each([
  ['a config', { 'firebreak.yaml': '{}' }, 'The config, 0 runbooks, 0 scenarios and 0 drills are sound.'],
  [
    'a runbook',
    { 'runbooks/mine.yaml': RUNBOOK },
    '1 runbook, 0 scenarios and 0 drills are sound. There is no firebreak.yaml.',
  ],
])('`check` calls sound only what it read: %s', async (_what, files, verdict) => {
  expect(await inThisProcess(folderWith(files), ['check'])).toMatchObject({
    code: 0,
    stdout: `✓ ${verdict}\n`,
  });
});

test('`check` calls nothing sound where there are only modules, which it does not read', async () => {
  const { code, stdout } = await inThisProcess(folderWith({ 'scenarios/a.scenario.ts': '(' }), ['check']);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^\? Not checked: 1 scenario module.*\n$/)]);
});
