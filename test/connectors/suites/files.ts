import { brotliCompressSync, gunzipSync, gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { connector } from '../project.ts';
import { aroundNow } from './data.ts';

const zipOf = (files: object) =>
  Buffer.from(
    zipSync(Object.fromEntries(Object.entries(files).map(([name, text]) => [name, Buffer.from(text)]))),
  );
const officeFile = (xml: string) => zipOf({ '[Content_Types].xml': '<Types/>', 'part.xml': xml });
const latin1 = (text: string) => Buffer.from(text, 'latin1');
const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le');
const thousandRows = Array.from({ length: 1000 }, (_, index) => `c-${index + 10},${index}\n`).join('');

/** Each has the one row that is to go between « and ». */
const LINE_FILES = {
  'thousand.csv': `id,n\n${thousandRows}«c-1,0\n»c-2,0`,
  'quoted.csv': 'id,note\r\nc-2,"a ""b""\r\nc"\r\n«7,"card\r\nof c-1,\n""42"""\r\n»\r\nc-3,x\r\n',
  'spark.csv': 'id,note\n«c-1,"said \\"hi\\"\ncard 42"\n»c-2,x\n',
  'stray-quotes.tsv': 'id\tnote\nc-2\t"open\n«c-1\t5" disk\n»c-3\t"shut" it\n',
  'semicolons.CSV': '\uFEFF«"a\nb";c-1\n»"c";c-2\n',
  'old-mac.csv': 'id,n\r«c-1,"1\n2"\r»c-2,2\r',
  'truncated.log': '\0\0\0\0one\n«c-1\n»',
  'last.jsonl': '{"id":"c-10"}\n«{"text":"Dear\\nc-1"}»',
  'firehose-2026': '{"id":"c-2"}\n«{"id":"c-1"}\n»',
  'app.log.2': 'a "quote\n«sent to c-1\n»b" 50%\r100%\n',
};
const before = (text: string) => text.replaceAll(/[«»]/g, '');
const after = (text: string) => text.replace(/«[^]*»/, '');

/** What a store of files must do. `setUp` writes them now, and `contents` gives every name and copy that is left. */
export function fileSuite(name: string, setUp) {
  async function purge(files, values = {}) {
    const { config, contents } = await setUp(files);
    const store = connector('data', config);
    const selector = { subject: 'c-1', ...aroundNow(), ...values };
    const plan = await store.survey(selector);
    await store.remove(selector);
    expect(await store.survey(selector)).toEqual({ matches: [], unsearched: plan.unsearched });
    const copies = await contents();
    const left = Object.fromEntries(copies);
    expect(copies).toHaveLength(Object.keys(left).length);
    return { ...plan, left };
  }

  describe(`the files in ${name}`, () => {
    test('a line file loses its matching rows, and keeps every other byte', async () => {
      const each = (change) =>
        Object.fromEntries(Object.entries(LINE_FILES).map(([file, text]) => [file, change(text)]));
      const { matches, unsearched, left } = await purge(each(before));
      expect(left).toEqual(each((text) => Buffer.from(after(text))));
      expect(matches).toEqual(
        Object.keys(LINE_FILES)
          .toSorted()
          .map((file) => ({ name: file, records: 1, isWhole: false })),
      );
      expect(unsearched).toEqual([]);
    });

    test('it stays compressed and encoded as it was, whatever its name says', async () => {
      const text = 'id,name\n«c-1,Zoë\n»c-2,José\n';
      const { left, unsearched } = await purge({
        'packed.csv': Buffer.concat([gzipSync('title\n'), gzipSync(before(text))]),
        'plain.csv.gz': before(text),
        'windows.csv': latin1(before(text)),
        'unicode.csv': utf16(before(text)),
      });
      expect({ ...left, 'packed.csv': gunzipSync(left['packed.csv']).toString() }).toEqual({
        'packed.csv': `title\n${after(text)}`,
        'plain.csv.gz': Buffer.from(after(text)),
        'windows.csv': latin1(after(text)),
        'unicode.csv': utf16(after(text)),
      });
      expect(unsearched).toEqual([]);
    });

    test('any other file that matches is listed as going whole, and a clean one is not named at all', async () => {
      const matching = {
        'all-theirs.csv': 'c-1,42\n',
        'array.json': '[\n{"id":"c-1"},\n{"id":"c-2"}\n]',
        'blob.bin': gzipSync(gzipSync('Dear c-1')),
        'book.xlsx': officeFile('<si><t>c-1</t></si>'),
        'c-1.pdf': '%PDF-1.7',
        'letter.docx': officeFile(
          '<w:r><w:t>c-</w:t></w:r><w:r><w:rPr><w:b/></w:rPr><w:t xml:space="preserve">1</w:t></w:r>',
        ),
        'nested.dat': zipOf({ 'inner.zip': zipOf({ 'a.gz': gzipSync('c-1') }) }),
      };
      const clean = {
        'clean.xlsx': officeFile(
          '<row r="77"><c r="A77" t="s"><v>77</v></c></row><si><t>c-</t></si><si><t>1</t></si>',
        ),
        'clean.zip': zipOf({ 'a.txt': 'c-10' }),
        empty: '',
      };
      const { matches, unsearched, left } = await purge({ ...matching, ...clean }, { recipient: '77' });
      expect(matches).toEqual(
        Object.keys(matching).map((file) => ({ name: file, records: 1, isWhole: true })),
      );
      expect([unsearched, Object.keys(left)]).toEqual([[], Object.keys(clean)]);
    });

    test('what cannot be searched is named with the cause, is left as it is, and blocks nothing else', async () => {
      const opaque = {
        'a.pdf': ['%PDF-1.7 <632d31>', 'it is a PDF'],
        'brotli.csv': [brotliCompressSync(`c-1\n${thousandRows}`), 'it is not text'],
        'columns.csv': ['date,c-1,c-2\n2026-01-01,5,6\n', 'its header has a value'],
        'cut.gz': [gzipSync(thousandRows).subarray(0, 99), 'damaged'],
        'no-mark.txt': [Buffer.from('c-1', 'utf16le'), 'it is not text'],
        'photos.zip': [zipOf({ 'a.png': latin1('\x89PNG\0') }), 'a file in it is not text'],
        'pretty.jsonl': ['{\n  "id": "c-1",\n  "card": 42\n}\n', 'spans several lines'],
        'rows.parquet': ['PAR1\x15\0c-1\0', 'it is Parquet, and its bytes hold a value'],
        'tail.gz': [Buffer.concat([gzipSync('a\n'), Buffer.from('\0c-1\n')]), 'damaged'],
        'torn.zip': [zipOf({ a: 'c-1' }).subarray(0, 40), 'damaged'],
        'windows.csv': [latin1('id\nJosé\n'), 'it is not UTF-8'],
        'zstd.json': [latin1('\x28\xb5\x2f\xfd'), 'Zstandard'],
      };
      const files = Object.fromEntries(
        Object.entries(opaque).map(([file, [bytes]]) => [file, Buffer.from(bytes)]),
      );
      const { unsearched, left } = await purge({ ...files, note: 'c-1' }, { recipient: 'José' });
      expect(unsearched).toEqual(
        Object.entries(opaque).map(([file, [, cause]]) => ({
          name: file,
          cause: expect.stringContaining(cause),
        })),
      );
      expect(left).toEqual(files);
    });
  });
}
