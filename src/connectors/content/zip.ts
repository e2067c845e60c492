import { promisify } from 'node:util';
import { unzip, type Unzipped, type UnzipFileInfo } from 'fflate';
import { type Chunks, UnsearchableError } from './bytes.ts';

const MAX_ZIP_BYTES = 64 * 2 ** 20;
const MAX_ENTRIES = 10_000;
const TOO_LARGE = 'it is a zip of more than 64 MiB or 10,000 files';

/** Between two runs of one paragraph or cell, which Word and Excel may part in the middle of a word. */
const BETWEEN_RUNS =
  /<\/(?:\w:)?t><\/(?:\w:)?r>(?:<(?!\/?(?:\w:)?(?:p|si|is|t|tab|br|cr)[ />])[^>]*>)*<(?:\w:)?t(?: [^>]*)?>/g;
/** Numbers of rows, styles and shared strings, and the years in namespaces, which a numeric id would match. */
const BOOKKEEPING =
  / t="s"[^>]*><v>\d+|="(?:[A-Z\d.:+-]*|http:\/\/(?:schemas\.|www\.w3\.org|purl\.org)[^"]*)"/g;

/** The files in a zip, such as an .xlsx or a .docx. Those of an Office document are reduced to what it says. */
export async function entriesOf(chunks: Chunks): Promise<[name: string, bytes: Uint8Array][]> {
  const parts: Buffer[] = [];
  let packed = 0;
  for await (const chunk of chunks) {
    packed += chunk.length;
    if (packed > MAX_ZIP_BYTES) throw new UnsearchableError(TOO_LARGE);
    parts.push(chunk);
  }
  let [unpacked, count] = [0, 0];
  const fits = (): boolean => unpacked <= MAX_ZIP_BYTES && count <= MAX_ENTRIES;
  function filter({ originalSize }: UnzipFileInfo): boolean {
    unpacked += originalSize;
    count++;
    return fits();
  }
  const files = await promisify<Uint8Array, { filter: typeof filter }, Unzipped>(unzip)(
    Buffer.concat(parts),
    { filter },
  ).catch(() => {
    throw new UnsearchableError('it is a zip that is damaged or locked');
  });
  if (!fits()) throw new UnsearchableError(TOO_LARGE);
  const entries = Object.entries(files);
  if (entries.length < count) throw new UnsearchableError('it is a zip with two files of one name');
  if (!Object.hasOwn(files, '[Content_Types].xml')) return entries;
  return entries.map(([name, bytes]) => ['', /\.(?:xml|rels)$/.test(name) ? withoutLayout(bytes) : bytes]);
}

function withoutLayout(xml: Uint8Array): Buffer {
  const text = Buffer.from(xml).toString('latin1');
  return Buffer.from(text.replaceAll(BETWEEN_RUNS, '').replaceAll(BOOKKEEPING, ' '), 'latin1');
}
