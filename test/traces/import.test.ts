import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadProject } from '../../src/config/project.ts';
import { EventBuilder } from '../../src/policy/event-builder.ts';
import { Keyring } from '../../src/policy/keyring.ts';
import { importFiles } from '../../src/traces/import.ts';
import { firebreak } from '../support/cli.ts';
import { filesHolding, folderWith, readJsonLines } from '../support/folder.ts';
import { inThisProcess } from '../support/in-process.ts';

const CONFIG = 'tools:\n  book: { identity: [user], failsWhen: ^Error, args: { user: pseudonym } }';

const booking = (user, content) => [
  {
    role: 'assistant',
    tool_calls: [{ id: 'reused', function: { name: 'book', arguments: JSON.stringify({ user }) } }],
  },
  { role: 'tool', tool_call_id: 'reused', content },
];
const LINES = [
  {
    messages: [
      ...booking('user-a', 'Error: card-1'),
      ...booking('user-a', 'booked'),
      ...booking('user-a', 'booked'),
    ],
  },
  { messages: [...booking('user-a', 'booked'), ...booking('user-b', 'booked')] },
].map((line) => JSON.stringify(line));

test('a transcript imported twice is stored once, and its repeated write is found', async () => {
  const root = folderWith({
    'firebreak.yaml': CONFIG,
    'unix.jsonl': LINES.join('\n'),
    'windows.jsonl': `\uFEFF${LINES.join('\r\n\r\n')}\r\n`,
  });
  for (const file of ['unix.jsonl', 'windows.jsonl']) {
    expect((await inThisProcess(root, ['traces', 'import', file, '--json'])).json()).toMatchObject({
      traces: 2,
      toolCalls: 5,
      failedCalls: 1,
    });
  }
  const diagnose = async (...flags) =>
    (await inThisProcess(root, ['traces', 'diagnose', '--json', ...flags])).json();
  expect(await diagnose()).toMatchObject({ traces: 2, repeatedWrites: [{ tool: 'book', count: 2 }] });
  expect(await diagnose('--across-traces')).toMatchObject({ repeatedWrites: [{ count: 3 }] });
  expect(filesHolding(join(root, '.firebreak'), ['user-a', 'card-1', 'booked'])).toEqual([]);
});

test('a bad line is reported by number and not quoted, and the rest is kept', async () => {
  const root = folderWith({
    'firebreak.yaml': CONFIG,
    'a.jsonl': [LINES[0], '{"secret', LINES[1]].join('\n'),
  });
  const result = await inThisProcess(root, ['traces', 'import', 'a.jsonl', '--json']);
  expect(result.stderr).toContain('a.jsonl:2: not JSON');
  expect(result.stderr + result.stdout).not.toContain('secret');
  expect(result.json().traces).toBe(2);
});

test.each([
  ['notes.txt', 'Known: '],
  ['missing.jsonl', 'there is no such file'],
])('importing %s exits 2 with the cause', async (file, cause) => {
  const result = await inThisProcess(folderWith({ 'notes.txt': 'hello' }), ['traces', 'import', file]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

test('an import under a new policy says that stored traces stay as they were', async () => {
  const root = folderWith({ 'a.jsonl': LINES[0] });
  const first = await inThisProcess(root, ['traces', 'import', 'a.jsonl']);
  expect(first.stderr).toContain('3 calls went to tools that firebreak.yaml does not declare');
  writeFileSync(join(root, 'firebreak.yaml'), CONFIG);
  expect((await inThisProcess(root, ['traces', 'import', 'a.jsonl'])).stderr).toContain(
    'stored under another policy',
  );
});

test('an export in either format imports back to the same events, and never replaces a file', async () => {
  const root = folderWith({ 'firebreak.yaml': CONFIG, 'a.jsonl': LINES.join('\n') });
  await inThisProcess(root, ['traces', 'import', 'a.jsonl']);
  const exportTo = (file, format) =>
    firebreak(root, ['traces', 'export', '--format', format, '--output', file]);
  await Promise.all([exportTo('events.jsonl', 'jsonl'), exportTo('otlp.jsonl', 'otlp')]);
  const events = readJsonLines(join(root, 'events.jsonl'));
  expect(events).toHaveLength(12);

  const builder = new EventBuilder(loadProject(root).config, new Keyring([]));
  for (const file of ['events.jsonl', 'otlp.jsonl']) {
    const again: unknown[] = [];
    await importFiles([join(root, file)], builder, async (batch) => again.push(...batch));
    expect(again).toEqual(events);
  }
  expect(await exportTo('a.jsonl', 'jsonl')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('the file exists'),
  });
  expect(readJsonLines(join(root, 'a.jsonl'))).toHaveLength(2);
});

test('a file with no trace is named, and the files after it are still stored', async () => {
  const root = folderWith({ empty: '', 'notes.txt': 'hello', 'a.jsonl': LINES[0] });
  const result = await inThisProcess(root, ['traces', 'import', 'empty', 'notes.txt', 'a.jsonl', '--json']);
  expect([result.code, result.json().traces]).toEqual([2, 1]);
  expect(result.stderr).toMatch(/empty: the file is empty\. Known: .*\nnotes\.txt:1: not JSON/);
});

test("a trace is found by its vendor's UUID, and a diagnosis of nothing is no all-clear", async () => {
  const id = '0A1B2C3D-0000-4000-8000-00000000000F';
  const run = { id, trace_id: id, name: 'chain', run_type: 'chain', start_time: '2026-01-01' };
  const root = folderWith({ 'runs.jsonl': JSON.stringify(run) });
  expect((await inThisProcess(root, ['traces', 'diagnose'])).stdout).toContain('No trace was examined');
  await inThisProcess(root, ['traces', 'import', 'runs.jsonl']);
  expect((await inThisProcess(root, ['traces', 'diagnose', id])).stdout).toContain('in 1 trace');
});
