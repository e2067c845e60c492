import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { Mentions } from '../../src/builtins/connectors/mentions.ts';
import { folderWith } from '../support/folder.ts';
import { connector } from './project.ts';
import { aroundNow } from './suites/data.ts';

const selector = { subject: 'c-1', ...aroundNow() };

test('a mention is found or not whatever the chunks that a file is read in', async () => {
  const piece = fc.constantFrom(
    'c-1',
    'c-',
    '1',
    '0',
    'é',
    '𝒜',
    ' ',
    '\\',
    'n',
    '😀',
    '%22',
    '%C3%A9',
    '\\u00e9',
    '.'.repeat(31),
  );
  const mentions = new Mentions([
    ['subject', 'c-1'],
    ['recipient', 'é'],
  ]);
  const property = fc.asyncProperty(
    fc.array(piece, { maxLength: 12 }),
    fc.integer({ min: 1, max: 9 }),
    async (pieces, size) => {
      const bytes = Buffer.from(pieces.join(''));
      const chunks = Array.from({ length: bytes.length }, (_, at) =>
        bytes.subarray(at * size, (at + 1) * size),
      );
      expect(await mentions.areInChunks(chunks)).toBe(mentions.areIn(pieces.join('')));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 3000 });
});

test('exports are found as programs save them, and by the name of their folder', async () => {
  const path = folderWith({
    'c-1/invoice.pdf': 'opaque',
    'a.json': '{"body":"Dear\\nc-1"}',
    'kept.csv': 'c-10;abc-1',
  });
  writeFileSync(join(path, 'excel.csv'), '\uFEFFc-1;42\r\n');
  writeFileSync(join(path, 'excel.txt'), '\uFEFFid\tcard\r\nc-1\t42\r\n', 'utf16le');
  writeFileSync(join(path, 'daily.CSV.GZ'), gzipSync(`${'x,y\n'.repeat(100_000)}c-1`));
  const store = connector('data', { type: 'folder', path });
  expect(await store.count(selector)).toBe(5);
  await store.remove(selector);
  expect(readdirSync(path).toSorted()).toEqual(['daily.CSV.GZ', 'excel.txt', 'kept.csv', 'node_modules']);
});

test.each([
  ['José', '{"name":"Jos\\u00e9"}', '{"name":"Jos\\u00e8"}'],
  ['José', 'Jose\u0301.pdf', 'Jose.pdf'],
  ['a😀', '"a\\uD83D\\uDE00"', '"a\\uD83D\\uDE01"'],
  ['a@b.co', '/send?to=a%40b.co', '/send?to=a%40b.com'],
  ["o'hara&é", '<t>o&apos;hara&amp;&#233;</t>', '<t>o&apos;hara&amp;&#232;</t>'],
  ['eu/c-1', '"eu\\/c-1"', '"eu\\/c-10"'],
  ['c-1', 'q=%22c-1%22', 'q=%41c-1'],
  ['c-1', '"\\u003ec-1\\u003c"', '"\\u00e9c-1"'],
])('%s is mentioned in %s, and not in %s', (subject, escaped, other) => {
  const mentions = new Mentions([['subject', subject]]);
  expect([mentions.areIn(escaped), mentions.areIn(other)]).toEqual([true, false]);
});

test('a log that was begun in the window is found, though it has grown since', async () => {
  const path = folderWith({ log: 'c-1\n' });
  const until = Date.now();
  await vi.waitUntil(() => {
    writeFileSync(join(path, 'log'), 'more\n', { flag: 'a' });
    return statSync(join(path, 'log')).mtimeMs > until + 1;
  });
  expect(await connector('data', { type: 'folder', path }).count({ ...selector, until })).toBe(1);
});

test('a missing folder is an error, never a clean folder', async () => {
  await expect(connector('data', { type: 'folder', path: 'none' }).count(selector)).rejects.toThrow(
    'no such file',
  );
});

test('a secret behind a link keeps the link and its mode, and leaves no draft', async () => {
  const root = folderWith({ 'keys/real': 'old' });
  chmodSync(join(root, 'keys/real'), 0o660);
  symlinkSync('real', join(root, 'keys/link'));
  await connector('secret', { type: 'secret-file', path: join(root, 'keys/link') }).write('new');
  expect(readFileSync(join(root, 'keys/real'), 'utf8')).toBe('new\n');
  expect(lstatSync(join(root, 'keys/link')).isSymbolicLink()).toBe(true);
  expect(statSync(join(root, 'keys/real')).mode & 0o777).toBe(0o660);
  expect(readdirSync(join(root, 'keys'))).toEqual(['link', 'real']);
});

test("a prompt's label is read as people save it, and refused if it holds anything else", async () => {
  const path = folderWith({
    'a.v2': 'Text.',
    'a.production': '\uFEFFV2 \r\n',
    'a.staging': 'You are helpful.',
  });
  const prompts = connector('prompts', { type: 'prompt-files', path });
  expect(await prompts.live({ name: 'a', label: 'production' })).toBe('2');
  await expect(prompts.live({ name: 'a', label: 'staging' })).rejects.toThrow('only the number');
});

const mail = (encoding, body) => `Content-Transfer-Encoding: ${encoding}\r\n\r\n${body}\r\n`;
const inBase64 = (text) => Buffer.from(text).toString('base64').replaceAll(/.{76}/g, '$&\r\n');

test.each([
  ['c-1', 'cust \x1b[31mc-1\x1b[0m', 'match'],
  ['c-1', '客户c-1的余额', 'match'],
  ['c-1', '客户c-10的余额', 'nothing'],
  ['a@b.co', 'next=%2Fx%253Fto%253Da%2540b.co', 'match'],
  ['王伟', '客户 王伟 的余额', 'match'],
  ['王伟', '客户王伟的余额', 'unsearched'],
  ['c-1', mail('base64', inBase64(`${'Dear all, '.repeat(20_000)}c-1 owes 5.`)), 'unsearched'],
  ['c-1', mail('base64', inBase64('The customer c-10 owes 5.')), 'nothing'],
  ['c-1', mail('quoted-printable', 'The customer c-=\r\n1 owes 5.'), 'unsearched'],
])('row %#: %s is found where it stands in another script or encoding', async (subject, text, expected) => {
  const root = folderWith({ 'out/note.eml': text });
  const store = connector('data', { type: 'folder', path: join(root, 'out') });
  const { matches, unsearched } = await store.survey({ subject, ...aroundNow() });
  expect([...matches.map(() => 'match'), ...unsearched.map(() => 'unsearched')].join() || 'nothing').toBe(
    expected,
  );
});
