import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { stringify } from 'csv-stringify/sync';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { chunksOf } from '../../src/builtins/connectors/content/bytes.ts';
import { withoutRows } from '../../src/builtins/connectors/content/line-files.ts';
import { Mentions } from '../../src/builtins/connectors/mentions.ts';
import { filesHolding, folderWith } from '../support/folder.ts';
import { connector } from './project.ts';
import { aroundNow } from './suites/data.ts';

const selector = { subject: 'c-1', ...aroundNow() };
const aMinuteAgo = new Date(Date.now() - 60_000);

function exportsWith(name: string, text: string) {
  const path = join(folderWith({ [`exports/${name}`]: text }), 'exports');
  const file = join(path, name);
  utimesSync(file, aMinuteAgo, aMinuteAgo);
  return {
    path,
    file,
    store: connector('data', { type: 'folder', path }),
    read: () => readFileSync(file, 'utf8'),
  };
}

test('a table loses just the rows that a CSV writer would not have written without them', async () => {
  const field = fc
    .array(fc.constantFrom(' c-1 ', 'c-10', '"', ',', ';', '\t', '\n', '\r\n', 'é', '\\'), { maxLength: 4 })
    .map((parts) => parts.join(''));
  const dialect = fc.record({
    delimiter: fc.constantFrom(',', ';', '\t', '|'),
    record_delimiter: fc.constantFrom('\n', '\r\n'),
    quoted: fc.boolean(),
    bom: fc.boolean(),
  });
  const filter = { format: 'table', mentions: new Mentions([['subject', 'c-1']]) };
  const property = fc.asyncProperty(fc.array(fc.tuple(field, field)), dialect, async (rows, options) => {
    const table = (some) => stringify([['id', 'note'], ...some], { ...options, quoted_match: /[\r\n]/ });
    const left = await buffer(withoutRows(chunksOf(Buffer.from(table(rows))), filter));
    expect(left.toString()).toBe(table(rows.filter((row) => !row.join().includes(' c-1 '))));
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test('a file keeps its mode and its time, and a program that has it open goes on writing to it', async () => {
  const { path, file, store, read } = exportsWith('app.log', 'one\nto c-1\ntwo\n');
  chmodSync(file, 0o640);
  const log = openSync(file, 'a');
  onTestFinished(() => closeSync(log));
  await store.remove(selector);
  const { mode, mtimeMs } = statSync(file);
  expect([mode & 0o777, Math.round(mtimeMs)]).toEqual([0o640, aMinuteAgo.getTime()]);
  writeSync(log, 'three\n');
  expect([read(), readdirSync(path)]).toEqual(['one\ntwo\nthree\n', ['app.log']]);
});

test.each([
  ['keeps it open', "const log = fs.openSync(file, 'a'); const add = (line) => fs.writeSync(log, line);"],
  ['opens it for each line', 'const add = (line) => fs.appendFileSync(file, line);'],
])('no line is lost of a busy writer that %s', async (_how, opening) => {
  const { file, store, read } = exportsWith('app.log', 'to c-1\n'.repeat(50));
  const program = `const file = process.argv[1]; ${opening} let count = 0;
    setInterval(() => add(count++ + '\\n'), 1);
    process.stdin.on('end', () => { console.log(count); process.exit(); }).resume();`;
  const writer = spawn(process.execPath, ['-e', program, file]);
  onTestFinished(() => void writer.kill());
  await vi.waitUntil(() => read().includes('\n0\n'), 30_000);
  await store.remove(selector);
  const size = statSync(file).size;
  await vi.waitUntil(() => statSync(file).size > size, 30_000);
  writer.stdin.end();
  const [written] = await once(writer.stdout, 'data');
  expect(
    read()
      .split('\n')
      .filter(Boolean)
      .map(Number)
      .toSorted((a, b) => a - b),
  ).toEqual([...Array(Number(written)).keys()]);
});

test('two purges of one file both have their way', async () => {
  const { store, read } = exportsWith('all.csv', 'id\nc-1\nc-2\nc-3\n');
  await Promise.all(['c-1', 'c-3'].map((subject) => store.remove({ ...selector, subject })));
  expect(read()).toBe('id\nc-2\n');
});

test('the copy that a crash left behind counts until it is removed', async () => {
  const { path, store } = exportsWith('all.csv', 'id\n');
  const work = join(path, '.firebreak-0123456789ab');
  mkdirSync(work);
  writeFileSync(join(work, 'original'), 'id\nc-1\n');
  utimesSync(work, aMinuteAgo, aMinuteAgo);
  expect(await store.count(selector)).toBe(1);
  await store.remove(selector);
  expect(readdirSync(path)).toEqual(['all.csv']);
});

test('a window alone spares a line file that was also written outside it, and names it', async () => {
  const { file, store, read } = exportsWith('app.log', 'old\n');
  const since = Date.now() + 1000;
  utimesSync(file, aMinuteAgo, new Date(since + 1000));
  await store.remove({ since, until: selector.until });
  expect(read()).toBe('old\n');
  expect((await store.survey({ since, until: selector.until })).unsearched).toEqual([
    { name: 'app.log', cause: expect.stringContaining('rows have no times') },
  ]);
});

test('what is too large, or behind a link that leads out, is named and left alone', async () => {
  const { path, file, store } = exportsWith('huge.csv', '');
  truncateSync(file, 2 ** 31 + 1);
  const outside = folderWith({ 'all.csv': 'c-1' });
  symlinkSync(outside, join(path, 'elsewhere'));
  symlinkSync('huge.csv', join(path, 'latest'));
  symlinkSync('nothing', join(path, 'dangling'));
  symlinkSync('loop', join(path, 'loop'));
  writeFileSync(Buffer.from(join(path, 'caf\xe9'), 'latin1'), 'c-1');
  await store.remove(selector);
  expect((await store.survey(selector)).unsearched).toEqual([
    { name: 'caf\uFFFD', cause: 'its name is not UTF-8' },
    { name: 'elsewhere', cause: 'it is a link that leads out of the folder' },
    { name: 'huge.csv', cause: 'it holds more than 2 GiB' },
    { name: 'loop', cause: 'it cannot be read (ELOOP)' },
  ]);
  expect(readFileSync(join(outside, 'all.csv'), 'utf8')).toBe('c-1');
});

test('a folder that holds the project is refused, and loses nothing', async () => {
  const above = folderWith({ 'project/.firebreak/firebreak.db': 'c-1', 'project/firebreak.yaml': '# c-1' });
  const root = join(above, 'project');
  symlinkSync(root, join(above, 'link'));
  for (const path of [above, root, '.', '.firebreak']) {
    const store = connector('data', { type: 'folder', path }, join(above, 'link'));
    await expect(store.remove(selector)).rejects.toThrow("holds Firebreak's own files");
    await expect(store.checkAccess()).rejects.toThrow("holds Firebreak's own files");
  }
  expect(filesHolding(root, ['c-1'])).toHaveLength(2);
});

test("a git repository's own files are named as not searched, and left whole", async () => {
  const { path, store } = exportsWith('.git/COMMIT_EDITMSG', 'Refund c-1');
  await store.remove(selector);
  expect(JSON.stringify(await store.survey(selector))).toContain("it is git's");
  expect(filesHolding(path, ['c-1'])).toHaveLength(1);
});
