import { expect, test } from 'vitest';
import { firebreak } from '../support/cli.ts';
import { folderWith } from '../support/folder.ts';
import { dryProgram } from './dry-program.ts';

/** What users' scripts depend on. Commands and flags may be added, and never renamed. */
const PROMISED = [
  'init',
  'check',
  'serve --host --port',
  'halt --scope --tools',
  'resume',
  'status',
  'run --input --alert --since --plan --detach',
  ...'list show ack approve reject retry skip done assign note effects close cancel report'
    .split(' ')
    .map((verb) => `incident ${verb}`),
  'explore --max-faults --runs --budget --seed --shard --schedule --junit',
  'drill --manual --every-step',
  'traces import --agent',
  'traces list --purpose --limit',
  'traces show --purpose',
  'traces diagnose --purpose --since --across-traces',
  'traces export --purpose',
  'policy suggest',
  'replay --sandbox',
  'purge start --subject --yes',
  'hold list',
  'audit list',
  'token list',
  'backup',
  'restore',
  ...['add', 'list', 'confirm', 'pin', 'run', 'calibrate'].map((verb) => `dataset ${verb}`),
];

const { commands } = dryProgram();

test.each([...commands.keys()])('the help of `%s` has an example that reaches it', async (words) => {
  const { seen, parse } = dryProgram();
  await expect(parse([...words.split(' ').slice(1), '--help'])).rejects.toMatchObject({ exitCode: 0 });
  const [, example] = /^Example:\n {2}firebreak ([^>\n]+)/m.exec(seen.output) ?? [];
  expect(example).toBeDefined();

  await parse(example.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', '')));
  expect(`${seen.ran} `).toMatch(new RegExp(`^${words} `));
});

test.each(PROMISED)('`firebreak %s` exists, and takes --json', (line) => {
  const [words, ...flags] = line.split(/ (?=--)/);
  const options = commands.get(`firebreak ${words}`)?.options.map(({ long }) => long);
  expect(options).toEqual(expect.arrayContaining([...flags, '--json']));
});

test.each([
  ['explroe', 'explore'],
  ['incident aprove inc-1', 'approve'],
  ['purge lsit', 'list'],
  ['explore --max-fault 1', '--max-faults'],
])('`firebreak %s` suggests %s, and exits 2', async (line, meant) => {
  const { code, stdout, stderr } = await firebreak(folderWith(), line.split(' '));
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toMatch(new RegExp(`Did you mean "?${meant}"?\\?`));
});

test('a usage error is one JSON document under --json', async () => {
  const { code, json } = await firebreak(folderWith(), ['explore', '--bogus', '--json']);
  expect([code, json()]).toEqual([2, { error: expect.stringContaining('--bogus') }]);
});
