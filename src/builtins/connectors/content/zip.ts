import type { Entry, ZipFile } from 'yauzl';
import { type Chunks, MAX_BYTES, TOO_LARGE, UnsearchableError } from './bytes.ts';

/** A zip's index is at its end, so it is held in memory. */
const MAX_ZIP_BYTES = 128 * 2 ** 20;
const MAX_PARAGRAPH_BYTES = 2 ** 20;

/** Between two runs of one paragraph or cell, which Word and Excel may part in the middle of a word. */
const BETWEEN_RUNS =
  /<\/(?:\w:)?t><\/(?:\w:)?r>(?:<(?!\/?(?:\w:)?(?:p|si|is|t|tab|br|cr)[ />])[^>]*>)*<(?:\w:)?t(?: [^>]*)?>/g;
/** Numbers of rows, styles and shared strings, and the years in namespaces, which a numeric id would match. */
const BOOKKEEPING =
  / t="s"[^>]*><v>\d+|="(?:[A-Z\d.:+-]*|http:\/\/(?:schemas\.|www\.w3\.org|purl\.org)[^"]*)"/g;
const PARAGRAPH_ENDS = [':p>', '</si>', '</row>'];

/** The files in a zip, such as an .xlsx or a .docx. Those of an Office document are reduced to what it says. */
export async function* entriesOf(source: Chunks): AsyncGenerator<{ name: string; chunks: Chunks }> {
  const { zip, entries } = await open(source);
  if (entries.reduce((sum, entry) => sum + entry.uncompressedSize, 0) > MAX_BYTES)
    throw new UnsearchableError(TOO_LARGE);
  const isOffice = entries.some(({ fileName }) => fileName === '[Content_Types].xml');
  for (const entry of entries) {
    const chunks = contentOf(zip, entry);
    if (isOffice)
      yield { name: '', chunks: /\.(?:xml|rels)$/.test(entry.fileName) ? withoutLayout(chunks) : chunks };
    else yield { name: entry.fileNameRaw.toString(), chunks };
  }
}

async function open(source: Chunks): Promise<{ zip: ZipFile; entries: Entry[] }> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    size += chunk.length;
    if (size > MAX_ZIP_BYTES) throw new UnsearchableError('it is a zip of more than 128 MiB');
    parts.push(chunk);
  }
  const { fromBufferPromise } = await import('yauzl');
  try {
    const zip = await fromBufferPromise(Buffer.concat(parts));
    const entries: Entry[] = [];
    for await (const entry of zip.eachEntry()) entries.push(entry);
    return { zip, entries };
  } catch {
    throw new UnsearchableError('it is a damaged zip');
  }
}

async function* contentOf(zip: ZipFile, entry: Entry): Chunks {
  try {
    yield* await zip.openReadStreamPromise(entry);
  } catch {
    throw new UnsearchableError(
      entry.isEncrypted() ? 'it has a password' : 'it is damaged, or packed in an unusual way',
    );
  }
}

async function* withoutLayout(xml: Chunks): Chunks {
  const reduced = (text: string): Buffer =>
    Buffer.from(text.replaceAll(BETWEEN_RUNS, '').replaceAll(BOOKKEEPING, ' '), 'latin1');
  let text = '';
  for await (const chunk of xml) {
    text += chunk.toString('latin1');
    const end =
      text.length > MAX_PARAGRAPH_BYTES
        ? text.length
        : Math.max(0, ...PARAGRAPH_ENDS.map((tag) => text.lastIndexOf(tag)));
    yield reduced(text.slice(0, end));
    text = text.slice(end);
  }
  yield reduced(text);
}
