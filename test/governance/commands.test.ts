import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { call, projectWith, statesOf } from '../store/app.ts';
import { inThisProcess } from '../support/in-process.ts';

async function projectWithTraces() {
  const events = [call('c-1'), call('c-2')];
  const root = projectWith({}, undefined, {
    'events.jsonl': events.map((one) => JSON.stringify(one)).join('\n'),
  });
  const run = (line: string) => inThisProcess(root, line.split(' '));
  await run('traces import events.jsonl');
  const stored = async () => (await run('traces list --json')).json().traces.map(({ id }) => id);
  return { root, run, stored, other: events[1].trace_id };
}

test('purge shows its counts, deletes only with --yes, and waits for a hold', async () => {
  const { run, stored, other } = await projectWithTraces();
  expect(await run('purge --subject c-1')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/firebreak +1 record[^]*Nothing was deleted/),
  });
  const { id } = (await run('hold add --subject c-1 --owner legal --reason claim --json')).json();
  const held = await run('purge --subject c-1 --yes --json');
  expect([held.code, statesOf(held.json())]).toEqual([1, { firebreak: 'held' }]);
  expect((await run(`hold release ${id}`)).stdout).toMatch(/firebreak +gone/);
  await run('traces import events.jsonl');
  expect(await stored()).toEqual([other]);
});

test('purge and hold take many subjects and recipients', async () => {
  const { run, stored, other } = await projectWithTraces();
  await run('hold add --subject c-7 --subject c-2 --owner legal --reason claim');
  expect((await run('hold list')).stdout).toContain('subject c-7 or subject c-2');
  expect((await run('purge --subject c-9 --recipient c-8 --recipient c-1 --yes')).code).toBe(0);
  expect(await stored()).toEqual([other]);
});

test('a plan names what goes whole, --list the files that lose rows, and an unsearched file exits 1', async () => {
  const root = projectWith(
    {
      connectors: { exports: { type: 'folder', path: 'exports' } },
      agents: { bot: { stores: ['exports'] } },
    },
    undefined,
    {
      'exports/all.csv': 'id\nc-1\nc-10\n',
      'exports/letter.md': 'Dear c-1',
      'exports/scan.pdf': '%PDF-1.7\n\0',
    },
  );
  const run = (line: string) => inThisProcess(root, line.split(' '));
  const { stdout } = await run('purge --subject c-1 --plan');
  expect(stdout).toMatch(
    /1 of them rows in 1 file[^]*whole +letter.md[^]*Not searched in exports:\n.*scan.pdf/,
  );
  expect(stdout).not.toContain('all.csv');
  expect((await run('purge --subject c-1 --plan --list')).stdout).toMatch(/1 row +all.csv/);
  expect(await run('purge --subject c-1 --yes')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/exports +partial[^]*scan.pdf[^]*Read at /),
  });
  expect(readFileSync(join(root, 'exports/all.csv'), 'utf8')).toBe('id\nc-10\n');
});

test.each([
  ['a window in local time', 'purge --since 2025-03-01T09:00 --yes', '2025-03-01T09:00:00Z'],
  ['a subject beside --after', 'purge --after purge-1 --subject c-2 --yes', 'Give it alone'],
  ['a second agent to hold', 'hold add --agent bot --agent other --owner a --reason b', 'given twice'],
  ['a value with no flag', 'purge --subject c-1 c-2 --yes', 'Give a value with its flag'],
  ['a token that would never work', 'token create ann --role viewer --expires 0s', '--expires'],
])('%s is refused', async (_what, line, message) => {
  expect(await inThisProcess(projectWith(), line.split(' '))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test('a backup outlives the state folder, and audit verify then finds an edit', async () => {
  const { root, run, stored } = await projectWithTraces();
  expect((await run('backup kept.db')).stdout).toContain('2 events');
  rmSync(join(root, '.firebreak'), { recursive: true });
  expect((await run('restore kept.db')).code).toBe(0);
  expect(await stored()).toHaveLength(2);
  expect((await run('audit verify')).code).toBe(0);
  new Sqlite(join(root, '.firebreak/firebreak.db'))
    .exec("update audit set actor = 'nobody' where seq = 2")
    .close();
  expect(await run('audit verify')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Entry 2 was edited'),
  });
});
